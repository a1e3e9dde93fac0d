"""Filter banks."""
