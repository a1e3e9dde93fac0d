"""Instance-based learning: tagged frames slide along the audio and vote for their classes."""
