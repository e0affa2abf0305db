defaults:
  - no_run_folder
  - _self_

input: ???
query: ???
output: matches
count: 20
query_type: auto
view: raw
model: auto
index_directory: null
backbone: null
region_probe: null
medium_probe: null
overwrite: false
device: auto
plugins: []

hydra:
  help:
    template: |
      python -m painting2photo.search input=scans query=photo.jpg

      Finds the paintings that most resemble a photo or another painting. Writes the ranked table NAME.csv and
      the image grid NAME.jpg. The first search indexes the collection; later ones index only changed files.

        input=DIRECTORY      the collection, including subdirectories
        query=PATH           a photo or a painting, or a directory of them
        output=matches       a directory
        count=20             the number of matches
        query_type=auto      or photo, painting: a painting is cropped and translated like the collection
        view=raw             what is compared: raw, translated or both
        model=auto           the model of the translated view, as in translate
        index_directory=DIR  where indexes are stored (default: the user's cache directory)
        region_probe=FILE  medium_probe=FILE     your own, from fit_probe
        backbone=FILE        a local copy of the DINOv2 weights
        overwrite=false      true replaces other results and files of the same name
        device=auto          or cpu, cuda, mps
        plugins=[MODULE]     import these modules, for a model with your own generator
