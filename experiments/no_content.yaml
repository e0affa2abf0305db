# The DSTN without its content term.
defaults:
  - override /weights: paper

name: DSTN, no content
published_row: DSTN, no content
loss: {gamma: 0.0}
