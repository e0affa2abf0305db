# @package _global_
# As debug=default, in float32. A NaN gradient raises an error that names its forward operation.
defaults:
  - default

trainer:
  tuning:
    bf16: false
  arguments:
    detect_anomaly: true
