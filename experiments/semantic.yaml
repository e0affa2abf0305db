# One generator for all genres, conditioned on DINOv2. It needs a GPU.
defaults:
  - override /model: semantic
  - override /weights: semantic
  - override /dataset: mixed
  - _self_

name: Semantic
dataset:
  size: 224
  scale: 256
  photo_scale: 229  # cached at 256, so that no photo is enlarged
  batch_size: 16
  zoom: 1.25
  magnify: 2.0
optimizer:
  lr: 7.0e-4
  discriminator_lr_ratio: 0.6
  whiten: true
  betas: [0.5, 0.99]
  warmup_steps: 100
  epochs: 1000
trainer:
  max_time: 15m
  log_every: 200
  sample_every: 2000
  tuning: {channels_last: true}
