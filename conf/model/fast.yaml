# @package _global_
model:
  two_way: false
  generator: {kind: unet, widths: [32, 64, 96, 160], blocks: 2, dapple: null}  # true, for loss.dapple
  discriminator:
    width: 16
    patch_weight: 0.3
    layers: [layer1, layer2, layer3, layer4]
    head_width: 128
  backbone:
    name: resnet18
    weights: timm/resnet18.tv_in1k
  pool: 0
  shift: 8
  ema: 0.999
  parts: none  # subjects or scenery: segment paper and subject, and discriminate each part separately
  parts_network:
    name: vit_small_patch14_dinov2
    weights: timm/vit_small_patch14_dinov2.lvd142m
loss:
  content_layer: layer1
  structure_layer: layer2
