# CUT (Park et al. 2020): one direction, with a contrastive loss in place of the cycle.
name: CUT
model:
  two_way: false
  pool: 0
  generator: {kind: cut}
  discriminator: {_target_: painting2photo.networks.antialiasing.AntialiasedPatchGAN}
loss:
  alpha_g: 0.0
  alpha_f: 0.0
  beta: 0.0
  gamma: 0.0
  terms:
    patch_nce:
      _target_: painting2photo.losses.patch_nce.PatchNCELoss
      weight: 1.0
      layers: [0, 2, 4, 6, 10]
      identity: true
      flip_equivariance: false
optimizer:
  epochs: 400
