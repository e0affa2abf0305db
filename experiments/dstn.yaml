# The DSTN, as in the paper.
defaults:
  - override /weights: paper

name: DSTN
published_row: DSTN
