# CycleGAN (Zhu et al.).
defaults:
  - override /weights: cyclegan

name: CycleGAN
published_row: CycleGAN
loss: {beta: 0.0}
