"""Similarity search over a directory of paintings."""
