defaults:
  - apply/no_run_folder
  - _self_
  - dataset: custom
  - evaluator: quality

task: classification
backbone: resnet50
labels: null
masks: null
output: judges/${task}-${backbone}.safetensors
overwrite: false
device: auto
dataset:
  test_share: 0.1  # without test directories

hydra:
  help:
    template: |
      python -m painting2photo.finetune dataset=flower task=classification backbone=resnet50

      Fits a linear probe, one layer on a frozen backbone, on photos alone, and scores it on held-out photos.

        dataset=flower|bird|landscape   or dataset.root=DIR: a data set, or a directory of photos
        task=classification             or segmentation
        backbone=resnet50               or dinov2, resnet152, deeplabv3 (segmentation; used as it is)
        labels=CSV|DIR                  default: labels.csv in the data set, or its own class directories
        masks=DIR                       default: masks/ in the data set
        output=judges/TASK-BACKBONE.safetensors  overwrite=false  device=auto
        evaluator.networks.BACKBONE.weights=FILE    local weights
