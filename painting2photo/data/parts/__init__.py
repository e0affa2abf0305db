"""Unsupervised masks of the subject and the empty areas of training images."""
