defaults:
  - no_run_folder
  - _self_

input: ???
output: report
overwrite: false
logger: none

hydra:
  help:
    template: |
      python -m painting2photo.report input=outputs/ablations output=report

      Writes index.html, results.csv, tables.md and tables.tex for every run, evaluation and study it finds.

        input=DIR         searched to any depth; several as input=[DIR,DIR]
        output=report     a directory; an earlier report there is replaced
        logger=none       or wandb, which uploads the tables and figures, with the images in them
        overwrite=false   replace files in output that are not a report's
