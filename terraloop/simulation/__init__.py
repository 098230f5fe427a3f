"""Simulated annotators, for the demo, for tests and for forecasts."""
