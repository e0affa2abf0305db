# Every evaluator that the data set allows, with the paper's networks.
# ResNet-152 has torchvision's IMAGENET1K_V1 weights, which quality.yaml names.
defaults:
  - quality

nearest: resnet152
classifiers: [resnet152]
segmenters: [deeplabv3]
