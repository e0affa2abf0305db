# The boxes and masks of analyze, against the data set's masks.
defaults:
  - quality
  - _self_

quality: false
more:
  birds:
    _target_: painting2photo.analysis.evaluators.BirdEvaluator
    masks: ${dataset.root}/masks
    detector: facebook/detr-resnet-50
    bird_probe: null
    backbone: ${...networks.dinov2.weights}
