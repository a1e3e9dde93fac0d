"""Finding and decoding audio and video files."""
