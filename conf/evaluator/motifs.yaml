# Flower motifs, by classifiers that are fitted on photos of plants alone.
defaults:
  - quality
  - _self_

quality: false
more:
  motifs_dinov2:  # The shipped probe of analyze.
    _target_: painting2photo.analysis.evaluators.MotifEvaluator
    name: motifs_dinov2
    labels: ${dataset.root}/labels.csv
    label_column: kind
    classifier: null
    backbone: ${...networks.dinov2.weights}
  motifs_resnet50:
    _target_: painting2photo.analysis.evaluators.MotifEvaluator
    name: motifs_resnet50
    labels: ${..motifs_dinov2.labels}
    label_column: ${..motifs_dinov2.label_column}
    network:
      name: ${....networks.resnet50.name}
      weights: ${....networks.resnet50.weights}
      size: ${....networks.resnet50.size}
    plants: ${oc.env:PAINTING2PHOTO_DATA,data}/plants
