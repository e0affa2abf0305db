"""Eq. 3 and 4: cycle consistency."""

from torch import Tensor

from painting2photo.losses.base import LossContext, LossTerm


class CycleLoss(LossTerm):
    """The mean absolute difference between the source and its reconstruction from the translation."""

    needs_reconstruction = True

    def forward(self, context: LossContext) -> Tensor:
        assert context.outputs.reconstruction is not None
        return (context.outputs.reconstruction - context.source.images).abs().mean()
