"""Fits the search's ranking formulas: `python -m benchmarks.tuning`."""
