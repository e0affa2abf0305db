# The recipe of the pretrained flower model. Bare paper becomes blurred foliage.
defaults:
  - fast
  - override /dataset: flower
  - _self_

name: ready_flower
dataset: {photo_scale: 144, zoom: 1.45, ageing: 0.5}
model:
  parts: subjects
  generator: {dapple: true}
loss:
  backdrop: [72, 98, 55]
  dapple: 0.3
  leeway: 0.0
  petals: true
  structure: 1.25
  gamma: 0.8
  colour: 3.0
  stray: 6.0
  paper: 12.0
  more: {calm: 14.0}
