# @package _global_
model:
  two_way: true
  generator: {kind: resnet, width: 64, blocks: 9}
  discriminator:
    width: 64          # of the PatchGAN
    patch_weight: 1.0  # 0 leaves it out
    layers: []         # backbone layers that each get a head
    head_width: 128
  backbone:
    name: vgg16
    weights: timm/vgg16.tv_in1k  # a Hugging Face name or a file
  pool: 50    # generated images kept for the discriminators
  shift: 0    # largest random shift, in pixels, before the discriminators see an image
  ema: 0.999
loss:
  content_layer: relu2_2
  structure_layer: relu3_3
