# The fast recipe with this project's networks, loss term, callback and evaluator. From this directory:
#   python -m painting2photo.train experiment=mine dataset.root=DIR output=outputs/mine
experiment: fast
name: Gated residual
plugins: [my_networks]  # registers the generator kind, so every command imports it when a model needs it

model:
  generator: {kind: gated_residual, channels: 32, widths: null, blocks: null}  # null drops fast's arguments
  discriminator: {_target_: my_networks.SmallDiscriminator, layers: []}
loss:
  terms:
    edges: {_target_: my_losses.EdgeLoss, weight: 0.5, momentum: 0.9}
callbacks:
  edge_gain: {_target_: my_callbacks.EdgeGainLogger}
evaluator:
  more:
    saturation: {_target_: my_evaluators.SaturationEvaluator}
