defaults:
  - no_run_folder
  - _self_

task: ???
input: ???
output: ${task}.safetensors
backbone: timm/vit_small_patch14_dinov2.lvd142m
image_count: null
seed: 0
overwrite: false
font: null
held_out: null

hydra:
  help:
    template: |
      python -m painting2photo.fit_probe task=regions input=paintings font=brush.ttf

      Fits a linear probe on frozen DINOv2 tokens, as the probes in painting2photo/models/probes were fitted.

        task=regions         mounts, inscriptions and seals: input holds paintings, and needs no labels
        task=medium          painting or photo, for the queries of search: input holds trainA and trainB
        task=genre, motif    classifiers for analyze: input holds a directory for each class
        task=bird            bird masks for analyze: input is a data set with trainB and masks, then
                             directories of images without birds
        task=subject         the subject of a photo: input holds photos/ and masks/, under the same names;
                             an input with no masks/ holds photos with no subject, such as landscapes
        input=DIRECTORY      or several, between commas
        output=FILE          a .safetensors file (default: TASK.safetensors)
        backbone=NAME        DINOv2 weights in timm's layout: a Hugging Face name or a file
        image_count=N        the number of training images (default: chosen by the task)
        seed=0               the random seed
        overwrite=false      replace the output if it exists
        font=FILE            for task=regions: a Chinese brush font, such as AR PL KaitiM GB
        held_out=DIRECTORY   for genre and motif: class directories on which to choose the threshold for
                             "unknown" (default: cross-validation on input)
