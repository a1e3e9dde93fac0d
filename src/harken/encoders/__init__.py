"""Encoders turn sounds into vectors: one protocol, and a file for each."""
