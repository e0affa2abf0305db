"""Loss terms. Subclass `LossTerm`, and name the class under `loss.terms`."""

from painting2photo.losses.base import GeneratorOutputs, LossContext, LossTarget, LossTerm

__all__ = ["GeneratorOutputs", "LossContext", "LossTarget", "LossTerm"]
