"""Terms on the mean colors of pixel blocks."""

from torch import Tensor
from torch.nn import functional as F

from painting2photo.losses.base import LossContext, LossTerm

COLOR_BLOCK_SIZE = 16
STRAY_BLOCK_SIZE = 8
STRAY_TOLERANCE = 0.2
LIGHTNESS_DISCOUNT = 0.6
"""The fraction of a lightness offset that is ignored, since a photo adds shading."""


class ColorLoss(LossTerm):
    """L1 between block means of the translation and the target, with the target's pixel weights."""

    def forward(self, context: LossContext) -> Tensor:
        errors = (context.outputs.translation - context.target.images) * context.target.pixel_weights
        return F.avg_pool2d(errors, COLOR_BLOCK_SIZE).abs().mean()


class StrayColorLoss(LossTerm):
    """The distance of block colors, past a tolerance, from the segment between source and target color.

    Close-up photos are mostly petal, so a generator gains by inventing petals on blank paper. This term
    penalizes that, and leaves it free to decide whether a pale patch is paper or a white flower.
    """

    def forward(self, context: LossContext) -> Tensor:
        colors = F.avg_pool2d(context.outputs.translation, STRAY_BLOCK_SIZE)
        source_colors = F.avg_pool2d(context.source.images, STRAY_BLOCK_SIZE)
        segment = F.avg_pool2d(context.target.images, STRAY_BLOCK_SIZE) - source_colors
        projection = ((colors - source_colors) * segment).sum(1, keepdim=True)
        projection = projection / (segment.square().sum(1, keepdim=True) + 1e-4)
        offset = colors - source_colors - projection.clamp(0, 1) * segment
        offset = offset - LIGHTNESS_DISCOUNT * offset.mean(1, keepdim=True)
        return compute_hinged_distance(offset, STRAY_TOLERANCE)


def compute_hinged_distance(offsets: Tensor, tolerance: float) -> Tensor:
    """Return the mean of max(|offset| - tolerance, 0) over (batch, 3, height, width) RGB `offsets`."""
    return ((offsets.square().sum(1) + 1e-6).sqrt() - tolerance).relu().mean()
