defaults:
  - no_run_folder
  - _self_

input: ???
model: auto
output: out
direction: to_photo
scale: null
strength: 1.0
regions: null
crop: false
rect: null
region_probe: null
region_backbone: null
compare: false
format: null
overwrite: false
device: auto
plugins: []

hydra:
  help:
    template: |
      python -m painting2photo.translate input=painting.jpg output=out

      Turns a painting, or a directory of them, into photos of the same size, under the same names.

        input=PATH           an image or a directory
        model=auto           chooses by each image's genre, and downloads DINOv2 (88 MB) once. Or flower, bird or
                             landscape, which download nothing; a run directory, a model file, or a CycleGAN .pth
        output=out           a directory
        strength=1.0         0 is the original, 1 the translation
        scale=N              the short side at which the model works (default: as in training)
        regions=true         keep the mount, and remove inscriptions and seals (default: with a model that uses
                             DINOv2, which the others must download); false gives the plain translation
        crop=false           true writes the painting area alone
        rect=[X,Y,W,H]       the painting area in pixels, instead of the detected one
        region_probe=FILE    your own probe, from fit_probe; region_backbone=FILE names local DINOv2 weights
        compare=false        also write NAME.compare.jpg, before and after
        direction=to_photo   or to_painting, with a two-way model
        format=png           write this format (default: each input's own)
        overwrite=false      true redoes finished images, and replaces other results and files of the same name
        device=auto          or cpu, cuda, mps; cuda:0,cuda:1 divides the images between both
        plugins=[MODULE]     import these modules, for a model with your own generator
