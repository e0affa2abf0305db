# The eight rows of the paper's tables.
defaults:
  - override /evaluator: all

name: ablations  # each job takes the name of its row
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      row: gans,dualgan,cyclegan,cyclegan_identity,no_cycle,no_identity,no_content,dstn
