# One direction, a small U-Net, and a discriminator on frozen features: a good model in minutes.
defaults:
  - override /model: fast
  - override /weights: fast

name: fast
dataset:
  size: 128
  scale: 256
  batch_size: 4
optimizer:
  lr: 1.5e-3
  whiten: true
  betas: [0.5, 0.99]
  warmup_steps: 50
trainer:
  max_time: 20m
  sample_every: 500
  tuning: {channels_last: true}  # its norms run over each pixel's channels
checkpoint:
  every: 500
