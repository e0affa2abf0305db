# Eager float32 with six generator calls a step, as the CycleGAN reference trains: the benchmark's baseline.
defaults:
  - tuned

tuning:
  bf16: false
  compile: false
  cuda_graph: false
  channels_last: false
  batch_calls: false
  fused_adam: false
  kernels: false
  winograd: false
