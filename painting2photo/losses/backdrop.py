"""The target of `loss.backdrop`: the painting as if its paper had the color of a photo's background."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from painting2photo.data.batch import DomainBatch
from painting2photo.losses.base import LossTarget
from painting2photo.losses.pigments import detect_pale_petals, detect_pigments
from painting2photo.losses.target import TargetBuilder
from painting2photo.networks.color_statistics import BLACK, compute_paper_likeness, compute_transmittance
from painting2photo.networks.noise import convert_noise_to_tints, generate_sinusoidal_noise

BASE_WEIGHT = 0.08
PAPER_WEIGHT = 0.25
PIGMENT_WEIGHT = 0.92
DAPPLE_STRIDE = 8
EROSION_BLOCK_SIZE = 4


class BackdropTarget(TargetBuilder):
    """Replaces bare paper with a backdrop color.

    Ink acts as a filter, so it darkens the backdrop as it darkened the paper; colored and white pigments
    cover it. Pigments have the largest pixel weight, then wide areas of paper. Ink and the paper between
    strokes have little, since they may be a leaf or a white petal. Part masks, if the batch has them, take
    precedence over color in deciding what is paper.

    Args:
        color: The backdrop's RGB values, from 0 to 255.
        keep_pigments: False treats all paint as ink, which suits landscapes, whose tints are mostly stains.
        keep_petals: Also keep pale areas that faint lines or a red tint mark as flowers.
        dapple: From 0 to 1: the contrast of blurred light and shade on the backdrop.
        looseness: From 0 to 1: how much less the feature terms count on wide areas of paper.
    """

    changes_images = True
    color: Tensor

    def __init__(
        self,
        color: Sequence[int],
        keep_pigments: bool = True,
        keep_petals: bool = False,
        dapple: float = 0,
        looseness: float = 0,
    ) -> None:
        super().__init__()
        self.register_buffer("color", torch.tensor(color).view(3, 1, 1) / 127.5 - 1, persistent=False)
        self.keep_pigments = keep_pigments
        self.keep_petals = keep_petals
        self.dapple = dapple
        self.looseness = looseness

    def forward(self, source: DomainBatch, shift_images: Callable[[Tensor], Tensor]) -> LossTarget:
        paintings = source.images
        size = paintings.shape[2:]
        transmittance = compute_transmittance(paintings, source.color_statistics)
        pigment_mask = (
            detect_pigments(transmittance) if self.keep_pigments else torch.zeros_like(paintings[:, :1])
        )
        if self.keep_petals:
            pigment_mask = torch.maximum(pigment_mask, detect_pale_petals(transmittance))
        if source.part_masks is None:
            empty_mask = compute_paper_likeness(paintings, source.color_statistics)
        else:
            subject_mask, empty_mask = source.part_masks.chunk(2, 1)
            pigment_mask = torch.maximum(pigment_mask * (1 - empty_mask), subject_mask)
            if self.keep_pigments:  # Removes stains. In a landscape it would remove distant hills.
                transmittance = transmittance + empty_mask * (1 - transmittance)

        coarse_paper_mask = -F.max_pool2d(-F.avg_pool2d(empty_mask, 2), 2)
        wide_paper_mask = F.interpolate(-F.max_pool2d(-coarse_paper_mask, 3, 1, 1), size=size)
        background_mask = F.interpolate(coarse_paper_mask, size=size) * (1 - pigment_mask)
        filtered_backdrop = transmittance * (self._render_backdrop(source) - BLACK) + BLACK
        feature_weights = None
        if self.looseness:
            feature_weights = 1 - self.looseness * erode_background(shift_images(background_mask))
        return LossTarget(
            images=torch.lerp(filtered_backdrop, paintings, pigment_mask).clamp(-1, 1),
            pixel_weights=BASE_WEIGHT
            + torch.maximum(PAPER_WEIGHT * wide_paper_mask, PIGMENT_WEIGHT * pigment_mask),
            background_mask=background_mask,
            feature_weights=feature_weights,
        )

    def _render_backdrop(self, source: DomainBatch) -> Tensor:
        """The dapples use the U-Net's own noise. Without it, a generator paints one background everywhere."""
        if not self.dapple:
            return self.color
        color_statistics = source.generator_input.color_statistics
        assert color_statistics is not None
        side = source.images.shape[2] // DAPPLE_STRIDE
        noise = generate_sinusoidal_noise(color_statistics, (0, 0), (side, side), DAPPLE_STRIDE)
        tints = convert_noise_to_tints(noise, DAPPLE_STRIDE)
        return (self.color - BLACK) * (self.dapple * tints).exp() + BLACK


def erode_background(background_mask: Tensor) -> Tensor:
    """Keep the part of a (batch, 1, size, size) mask that is at least one block away from every stroke."""
    blocks = F.avg_pool2d(background_mask, EROSION_BLOCK_SIZE)
    return F.interpolate(-F.max_pool2d(-blocks, 3, 1, 1), scale_factor=float(EROSION_BLOCK_SIZE))
