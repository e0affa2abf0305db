# The semantic recipe at a size for a CPU: narrow networks, ResNet-18, and the first six blocks of DINOv2.
defaults:
  - semantic
  - _self_

name: Semantic (CPU size)
dataset: {size: 96, scale: 192, photo_scale: 192, batch_size: 4}
model:
  generator: {widths: [24, 48, 96, 128], blocks: [1, 1, 1, 1], token_layers: [block2, block5]}
  reverse_generator: {widths: [16, 32, 48, 64], blocks: [1, 1, 1, 1]}
  discriminator: {width: 16, head_width: 64, feature_weight: 2.0, layers: [layer1, layer2, layer3, block2, block5]}
  backbone: {name: resnet18, weights: timm/resnet18.tv_in1k}
  ema: 0.995
loss:
  content_layer: layer1
  structure_layer: layer2
  terms:
    painting_content: {token_layer: block5, mark_layer: block5}
optimizer: {lr: 1.5e-3, warmup_steps: 20}
trainer: {max_time: 6h, log_every: 50, sample_every: 500}
checkpoint: {every: 200}
