# The recipe of the pretrained bird model. Bare paper becomes blurred foliage.
defaults:
  - fast
  - override /dataset: bird
  - _self_

name: ready_bird
dataset: {photo_scale: 160, zoom: 1.45, ageing: 0.5}
model:
  parts: subjects
  generator: {dapple: true}
loss:
  backdrop: [130, 146, 110]
  dapple: 0.2
  leeway: 0.1
  petals: true
  structure: 1.0
  gamma: 0.5
  colour: 3.0
  paper: 6.0
  loose: 0.5
  more: {calm: 6.0}
