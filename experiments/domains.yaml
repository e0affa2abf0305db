# One recipe on the three domains. Add row=NAME for another than the DSTN.
defaults:
  - override /evaluator: all

name: DSTN
published_row: DSTN
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset: flower,bird,landscape
