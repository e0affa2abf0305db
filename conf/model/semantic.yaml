# @package _global_
# The layers block0 to block11 are DINOv2's; the others are those of model.backbone.
model:
  two_way: true
  generator:
    kind: semantic
    widths: [48, 96, 192, 320]
    blocks: [1, 2, 2, 3]
    token_layers: [block4, block8]
    token_weights: ${model.extra_backbone.weights}
  reverse_generator:  # makes the paintings of back-translation
    kind: semantic
    widths: [32, 64, 96, 192]
    blocks: [1, 1, 1, 2]
    token_layers: ${model.generator.token_layers}
    token_weights: ${model.extra_backbone.weights}
  input_transform:
    _target_: painting2photo.data.corruption.PaintingCorruption
    marks: 0.7   # probability of a synthetic inscription, and of each of two seals
    ageing: 0.5  # probability of browning and fading, of blur, and of silk grain
  discriminator:
    _target_: painting2photo.networks.genre_discriminator.GenreDiscriminator
    width: 32
    patch_weight: 0.3
    layers: [relu2_2, relu3_3, relu4_3, block2, block5, block8, block11]
    head_width: 128
    feature_weight: 2.5  # the sum of the feature heads' weights
  backbone:
    name: vgg16
    weights: timm/vgg16.tv_in1k
  extra_backbone:
    _target_: painting2photo.features.dinov2.DinoV2
    weights: timm/vit_small_patch14_dinov2.lvd142m
  pool: 0
  shift: 8
  ema: 0.998
loss:
  content_layer: relu2_2
  structure_layer: relu3_3
