"""Model files, and translation at any size."""
