"""Eq. 1 and 2: the adversarial loss, in its three forms."""

import torch
from torch import Tensor
from torch.nn import functional as F

from painting2photo.losses.base import LossContext, LossTerm

PART_AREA_OFFSET = 0.1
"""Added to a part's area fraction, so that a tiny part does not dominate the loss."""
PART_LOSS_SCALE = 1.5
"""Compensates for PART_AREA_OFFSET and for absent parts."""


class AdversarialLoss(LossTerm):
    """How far this direction's discriminator is from calling the translation real."""

    def forward(self, context: LossContext) -> Tensor:
        return context.compute_adversarial_loss(context.translation_features, context.direction)


def compute_gan_loss(logits: Tensor, is_real: bool, form: str, part_masks: Tensor | None = None) -> Tensor:
    """Return the mean loss of `logits` against the label `is_real`.

    Args:
        logits: (batch, 1, height, width); with `part_masks`, three channels: subject, empty and the rest.
        is_real: The target label.
        form: "least_squares", "log" or "wasserstein".
        part_masks: (batch, 2, size, size). Each channel of `logits` then counts only inside its part, so
            that paper is compared with a photo's background, however much of the photo is subject.
    """
    if form == "wasserstein":
        errors = -logits if is_real else logits
    elif form == "log":
        errors = F.softplus(-logits if is_real else logits)
    else:
        errors = (logits - float(is_real)).square()
    if part_masks is None:
        return errors.mean()
    fractions = F.adaptive_avg_pool2d(part_masks, (logits.shape[2], logits.shape[3]))
    fractions = torch.cat([fractions, (1 - fractions.sum(1, keepdim=True)).relu()], 1)
    part_errors = (errors * fractions).mean((2, 3)) / (fractions.mean((2, 3)) + PART_AREA_OFFSET)
    return part_errors.mean() * PART_LOSS_SCALE
