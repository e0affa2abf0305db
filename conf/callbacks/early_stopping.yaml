# Ends the run when KID stops improving. Any argument of Lightning's EarlyStopping may be added.
early_stopping:
  _target_: pytorch_lightning.callbacks.EarlyStopping
  monitor: translated/kid  # a column of metrics.csv
  mode: min
  patience: 5              # evaluations without improvement; logging steps, for a loss
  min_delta: 0.0
