# CycleGAN, CUT, DSTN and the fast recipe, on one data set.
defaults:
  - override /evaluator: all

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      row: cyclegan,cut,dstn,fast
