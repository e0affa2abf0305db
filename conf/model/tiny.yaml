# The paper's classes, small.
defaults:
  - paper

generator: {width: 12, blocks: 3}
discriminator: {width: 12}
