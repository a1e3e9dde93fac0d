"""A module for each verb: its `SUMMARY`, `add_options`, and `run`, which calls one workflow and gives the text."""
