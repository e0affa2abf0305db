# @package _global_
# The commands in this directory write only what the user asks for. They have a config root of their own because
# beside conf/model/, Hydra would read model=FILE as a choice from that group.
defaults:
  - override /hydra/job_logging: none
  - override /hydra/hydra_logging: none

hydra:
  output_subdir: null
  run:
    dir: .
