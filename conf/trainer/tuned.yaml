accelerator: auto
devices: 1          # on each node
num_nodes: 1
max_steps: null     # stop after this many steps; it does not shorten the schedule
max_time: null      # a time limit such as 20m, which the schedule follows
log_every: 50
sample_every: 1000
progress_bar: true
arguments: {}       # for Lightning's Trainer: benchmark, deterministic, detect_anomaly, profiler, strategy, sync_batchnorm
tuning:
  bf16: null        # null: where the hardware has it
  compile: null     # null: on CUDA
  cuda_graph: true  # on one CUDA device
  channels_last: null  # null: on CUDA, and on CPUs with bf16
  batch_calls: true
  fused_adam: true
  kernels: true     # faster equivalents of padding and instance norm
  winograd: true    # for wide 3x3 convolutions, on a CPU in float32
