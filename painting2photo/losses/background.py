"""Terms on the bare paper that `loss.backdrop` replaces."""

from torch import Tensor
from torch.nn import functional as F

from painting2photo.losses.backdrop import erode_background
from painting2photo.losses.base import LossContext, LossTerm
from painting2photo.losses.color import compute_hinged_distance

COLOR_BLOCK_SIZE = 8
TEXTURE_BLOCK_SIZE = 4


class BackgroundColorLoss(LossTerm):
    """The distance of the background's block colors from the backdrop, past `tolerance`.

    Within the tolerance the background may become clouds or blurred leaves.
    """

    def __init__(self, tolerance: float) -> None:
        super().__init__()
        self.tolerance = tolerance

    def forward(self, context: LossContext) -> Tensor:
        errors = (context.outputs.translation - context.target.images) * context.target.background_mask
        return compute_hinged_distance(F.avg_pool2d(errors, COLOR_BLOCK_SIZE), self.tolerance)


class BackgroundTextureLoss(LossTerm):
    """High-frequency detail in wide background areas, where a generator would amplify the silk's weave."""

    def forward(self, context: LossContext) -> Tensor:
        images = context.outputs.translation
        block_means = F.avg_pool2d(images, TEXTURE_BLOCK_SIZE)
        smoothed = F.interpolate(block_means, scale_factor=float(TEXTURE_BLOCK_SIZE), mode="bilinear")
        return ((images - smoothed).abs() * erode_background(context.target.background_mask)).mean()
