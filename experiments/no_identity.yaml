# The DSTN without its identity term.
defaults:
  - override /weights: paper

name: DSTN, no identity
published_row: DSTN, no identity
loss: {beta: 0.0}
