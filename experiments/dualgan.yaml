# DualGAN (Yi et al.): U-Nets with dropout, trained as Wasserstein GANs.
name: DualGAN
published_row: DualGAN
model:
  generator:
    kind: dualgan
    blocks: null
    levels: ${halvings:${dataset.size}}
  pool: 0
loss: {adversarial: wasserstein, alpha_g: 200.0, alpha_f: 200.0, beta: 0.0, gamma: 0.0}
optimizer: {kind: rmsprop, lr: 5.0e-5, betas: [0.0, 0.9], critic_steps: 3, clip: 0.01}
