"""Merging several people's masks of one tile into a label."""
