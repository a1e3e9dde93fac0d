"""Running keyed tasks."""
