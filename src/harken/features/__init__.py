"""What is measured on band envelopes."""
