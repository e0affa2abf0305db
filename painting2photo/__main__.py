"""python -m painting2photo.translate input=painting.jpg model=landscape output=out

Each command is `python -m painting2photo.NAME key=value ...`, and has --help.

  translate   paintings to photos
  analyze     scans to painting areas, labels, bird masks and a gallery
  sandpaint   photos to sand paintings
  studio      both, on a local page
  search      the paintings that resemble a photo or another painting
  train       train a model, or a sweep of them
  export      a model as ONNX, or as a smaller file
  evaluate    score a model, or another tool's images
  finetune    fit a linear probe on photos, for evaluate
  fit_probe   fit a probe on DINOv2 tokens, such as the one for scan regions
  survey      run a study with people
  report      tables and figures from runs and studies
"""

import sys

if __name__ == "__main__":
    print(__doc__)
    if set(sys.argv[1:]) - {"-h", "--help"}:
        sys.exit("error: join the command's name with a dot, as above")
