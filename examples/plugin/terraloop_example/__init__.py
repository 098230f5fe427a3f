"""An aggregator and a selection strategy, each found by its entry point in pyproject.toml."""
