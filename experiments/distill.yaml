# The fast recipe's small U-Net, taught by a larger model under the semantic discriminator. It needs a GPU.
# Name one genre and the teacher, as in: dataset=flower init_from=flower loss.terms.distillation.teacher=RUN
defaults:
  - override /model: semantic
  - override /weights: semantic
  - _self_

name: Distilled
dataset: {size: 224, scale: 256, photo_scale: 229, batch_size: 16, zoom: 1.25, magnify: 1.5, ageing: 0.5}
model:
  two_way: false
  generator: {kind: unet, widths: [32, 64, 96, 160], blocks: 2, token_layers: null, token_weights: null}
  reverse_generator: null
  input_transform: null
loss:
  terms:
    distillation:
      _target_: painting2photo.losses.distillation.DistillationLoss
      weight: 2.0
      teacher: outputs/semantic  # a run directory or a model file
      layers: ["${loss.content_layer}", "${loss.structure_layer}"]
    painting_content: {shapes: 0.1, tokens: 0.2}
optimizer: {lr: 1.0e-3, discriminator_lr_ratio: 0.5, whiten: true, betas: [0.5, 0.99], warmup_steps: 100, epochs: 1000}
trainer: {max_time: 2m, tuning: {channels_last: true}}
