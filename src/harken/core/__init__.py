"""Value types and the error family."""
