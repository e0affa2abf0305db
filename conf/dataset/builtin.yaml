# @package _global_
# Small generated images, with a model and a length to match.
defaults:
  - override /model: tiny

dataset:
  size: 64
trainer:
  max_steps: 200
  sample_every: 100
