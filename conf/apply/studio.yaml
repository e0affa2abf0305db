defaults:
  - no_run_folder
  - _self_

runs: outputs
collection: null
port: 7860
size: 740
vgg: {name: null, weights: null}
subject: {kind: auto, weights: null, probe: null}
device: auto
analysis:
  device: ${device}
search:
  device: ${device}
plugins: []  # modules to import first, such as one that registers the model's generator

hydra:
  help:
    template: |
      python -m painting2photo.studio port=7860

      Serves one page, on this machine only: paintings to photos, labels, search, and sand paintings.

        runs=outputs            a directory to search for your own models
        collection=DIRECTORY    the paintings that a search by photo ranks
        port=7860
        size=740  device=auto  subject.kind=auto  subject.weights=FILE  vgg.weights=FILE    as in sandpaint
        +analysis.detector=NAME                     as in analyze, for its models and view
        +search.view=raw                            as in search, for its index
        plugins=[MODULE]                            as in translate
