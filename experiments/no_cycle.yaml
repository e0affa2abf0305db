# The DSTN without its cycle terms.
defaults:
  - override /weights: paper

name: DSTN, no cycle
published_row: DSTN, no cycle
loss: {alpha_g: 0.0, alpha_f: 0.0}
