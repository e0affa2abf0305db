"""Eq. 6 and 7: the identity loss."""

from torch import Tensor

from painting2photo.losses.base import LossContext, LossTerm


class IdentityLoss(LossTerm):
    """The mean absolute change that the generator makes to images that are already in its output domain."""

    needs_identity = True

    def forward(self, context: LossContext) -> Tensor:
        assert context.outputs.identity is not None
        return (context.outputs.identity - context.reference.images).abs().mean()
