# FastCUT (Park et al. 2020): CUT without the identity pass, with a stronger contrastive loss.
defaults:
  - cut
  - _self_

name: FastCUT
loss:
  terms:
    patch_nce: {weight: 10.0, identity: false, flip_equivariance: true}
optimizer:
  epochs: 200
  decay_from: 0.75
