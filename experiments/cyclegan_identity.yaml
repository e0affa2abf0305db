# CycleGAN with its identity term.
defaults:
  - override /weights: cyclegan

name: CycleGAN + identity
published_row: CycleGAN + identity
