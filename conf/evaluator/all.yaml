# Every evaluator that the data set allows, with two backbones.
defaults:
  - quality

nearest: resnet50
kid_networks: [resnet50]  # No shipped loss reads this network.
classifiers: [resnet50, dinov2]
segmenters: [resnet50, dinov2]
