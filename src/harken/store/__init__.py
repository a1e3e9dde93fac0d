"""The collection: all SQL and caches."""
