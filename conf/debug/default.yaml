# @package _global_
# Ten eager steps, each logged, without evaluation or W&B: breakpoints and tracebacks reach a loss term.
defaults:
  - override /logger: csv
  - override /evaluator: none

trainer:
  max_steps: 10
  log_every: 1
  tuning:
    compile: false
    cuda_graph: false
