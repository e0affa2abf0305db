# @package _global_
# As debug=default. The time spent in each hook goes to fit-profile.txt in the run directory.
defaults:
  - default

trainer:
  arguments:
    profiler: simple
