# Two plain GANs.
defaults:
  - override /weights: paper

name: GANs
published_row: GANs
loss: {alpha_g: 0.0, alpha_f: 0.0, beta: 0.0, gamma: 0.0}
