# Keeps the model file and the checkpoint with the lowest KID, in best_kid/ of the run directory.
best_kid:
  _target_: painting2photo.callbacks.best_model.BestModelCallback
  monitor: translated/kid
  mode: min
