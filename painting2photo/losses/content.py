"""Eq. 8 and 9: the content loss."""

from torch import Tensor

from painting2photo.losses.base import LossContext, LossTerm

EPSILON = 1e-8


class ContentLoss(LossTerm):
    """The mean squared difference between backbone features of the target and of the translation.

    Args:
        layer: The backbone layer.
        relative: Divide each image's error by the mean square of its target features. Without this the term
            outweighs all others, and the generator learns to copy its input.
    """

    def __init__(self, layer: str, relative: bool = True) -> None:
        super().__init__()
        self.layer = layer
        self.relative = relative
        self.feature_layers = [layer]

    def forward(self, context: LossContext) -> Tensor:
        features = context.translation_features[self.layer].float()
        target_features = context.target_features[self.layer].float()
        errors = context.target.average_feature_errors((features - target_features).square())
        if self.relative:
            errors = errors / (target_features.square().mean((1, 2, 3)) + EPSILON)
        return errors.mean()
