"""Triage: one look at each tile, to say whether its change matters before anyone outlines it."""
