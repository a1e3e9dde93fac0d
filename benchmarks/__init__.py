"""Harken and its peers, timed and scored side by side. Run `python -m benchmarks --help`."""
