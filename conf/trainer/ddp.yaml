# Several devices or nodes. It keeps the tuned path but for the CUDA graph.
defaults:
  - tuned

devices: -1  # all of each node's GPUs
