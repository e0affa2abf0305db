# `mixed`, and the further photos that docs/models.md lists.
defaults:
  - mixed
  - _self_

photos:
  more_landscape: {directory: "${oc.env:PAINTING2PHOTO_DATA,data}/photos/landscape", genre: landscape, weight: 0.7}
  town: {directory: "${oc.env:PAINTING2PHOTO_DATA,data}/photos/town", genre: landscape, weight: 2.0}
  more_flower: {directory: "${oc.env:PAINTING2PHOTO_DATA,data}/photos/flower", genre: flower, weight: 0.6}
  more_bird: {directory: "${oc.env:PAINTING2PHOTO_DATA,data}/photos/bird", genre: bird, weight: 0.45}
holdout: 0.08
