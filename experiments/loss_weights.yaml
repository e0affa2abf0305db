# The identity and content weights, around the paper's.
defaults:
  - override /evaluator: all

name: DSTN
published_row: DSTN
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      loss.beta: 1,5,10
      loss.gamma: 0.1,1,10
