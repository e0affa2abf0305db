defaults:
  - no_run_folder
  - _self_

input: ???
output: out
model: auto
view: both
detector: facebook/detr-resnet-50
classifier: null
tiles: true
backbone: null
genre_probe: null
bird_probe: null
region_probe: null
overwrite: false
device: auto
plugins: []

hydra:
  help:
    template: |
      python -m painting2photo.analyze input=scans output=out

      Finds each scan's painting area, inscriptions, seals, genre, flower motif and birds. Writes results.csv,
      annotations.json (COCO), a PNG mask for each bird, and the gallery index.html.

        input=PATH           an image or a directory
        output=out           a directory
        model=auto           the translation model, as in translate
        view=both            what the photo models receive: raw, translated or both
        detector=NAME        a Hugging Face object detector (default: facebook/detr-resnet-50), or a
                             segmentation probe from finetune
        classifier=NAME      for motifs: a Hugging Face or timm name, or a probe from finetune or fit_probe
        tiles=true           also search a large scan in magnified tiles, for small birds
        genre_probe=FILE  bird_probe=FILE  region_probe=FILE     your own, from fit_probe
        backbone=FILE        a local copy of the DINOv2 weights
        overwrite=false      true redoes finished images, and replaces other results and files of the same name
        device=auto          or cpu, cuda, mps
        plugins=[MODULE]     import these modules, for a model with your own generator
