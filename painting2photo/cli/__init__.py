"""The commands. This is the only package that imports Hydra."""
