"""Frozen pretrained networks, and the cache of their features."""
