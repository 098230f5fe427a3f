"""Rasters in and out: read, pair, align, tile, render and write."""
