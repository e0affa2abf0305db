# The recipe of the pretrained landscape model. Bare silk becomes calm sky, water or mist.
defaults:
  - fast
  - override /dataset: landscape
  - _self_

name: ready_landscape
dataset: {zoom: 1.3, ageing: 0.5}
model:
  parts: scenery
loss:
  backdrop: [165, 192, 225]
  pigments: false
  structure: 0.3
  colour: 0.5
  paper: 0.5
  loose: 0.7
  more: {calm: 4.0}
