"""A loss term with an argument, a trainable parameter and state."""

import torch
from torch import Tensor, nn

from painting2photo.losses import LossContext, LossTerm


class EdgeLoss(LossTerm):
    """L1 between the edges of the translation and those of the source, up to a learned gain.

    The loss is divided by a running mean of the source's edge strength, which has the given `momentum`.
    """

    mean_strength: Tensor

    def __init__(self, momentum: float) -> None:
        super().__init__()
        self.momentum = momentum
        self.log_gain = nn.Parameter(torch.zeros(()))  # Joins the generators' optimizer.
        self.register_buffer("mean_strength", torch.ones(()))  # Stored in checkpoints.

    def forward(self, context: LossContext) -> Tensor:
        source_edges = compute_edges(context.source.images)
        translation_edges = compute_edges(context.outputs.translation)
        # In place and without .item(), so that a CUDA graph can capture the step.
        self.mean_strength.lerp_(source_edges.mean(), 1 - self.momentum)
        errors = (translation_edges - self.log_gain.exp() * source_edges).abs()
        return errors.mean() / self.mean_strength.clamp(min=1e-3)


def compute_edges(images: Tensor) -> Tensor:
    """Return the gradient magnitudes of (batch, 3, size, size) `images`, as (batch, size - 1, size - 1)."""
    gray = images.mean(1)
    return gray.diff(dim=1)[:, :, :-1].abs() + gray.diff(dim=2)[:, :-1].abs()
