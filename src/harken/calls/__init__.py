"""What calls say of their callers and their types: arrays in, values out."""
