"""The structure loss, which preserves shapes and leaves color and contrast free."""

import torch
from torch import Tensor

from painting2photo.losses.base import LossContext, LossTerm

VARIANCE_FLOOR = 0.05
"""A fraction of the mean variance over channels. It keeps the noise of an inactive channel from counting."""
EPSILON = 1e-8


class StructureLoss(LossTerm):
    """The mean squared difference between instance-normalized backbone features at `layer`."""

    def __init__(self, layer: str) -> None:
        super().__init__()
        self.layer = layer
        self.feature_layers = [layer]

    def forward(self, context: LossContext) -> Tensor:
        features = standardize_features(context.translation_features[self.layer])
        target_features = standardize_features(context.target_features[self.layer])
        return context.target.average_feature_errors((features - target_features).square()).mean()


def standardize_features(features: Tensor) -> Tensor:
    """Give each channel of each image in (batch, channels, height, width) zero mean and unit variance."""
    variance, mean = torch.var_mean(features.float(), (2, 3), correction=0, keepdim=True)
    return (features - mean) * torch.rsqrt(
        variance + VARIANCE_FLOOR * variance.mean(1, keepdim=True) + EPSILON
    )
