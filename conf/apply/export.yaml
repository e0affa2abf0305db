defaults:
  - no_run_folder
  - _self_

model: ???
output: model.onnx
direction: to_photo
bits: 16
one_way: false
overwrite: false
plugins: []

hydra:
  help:
    template: |
      python -m painting2photo.export model=bird output=bird.onnx

      Writes a model as one ONNX file with dynamic height and width, checked against onnxruntime.

        model=MODEL          auto, flower, bird, landscape, a run directory, a model file, or a CycleGAN .pth
        output=model.onnx    or NAME.safetensors, for a model file of half the size
        bits=16              or 8, which halves that model file again
        direction=to_photo   or to_painting, with a two-way model
        one_way=false        true keeps only that direction in a model file
        overwrite=false      replace the output if it exists
        plugins=[MODULE]     import these modules, for a model with your own generator
