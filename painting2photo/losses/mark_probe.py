"""A linear probe that learns, during training, which tokens of a painting are inscriptions or seals."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from painting2photo.data.synthetic_marks import RANDOM_COUNT, SyntheticMarks
from painting2photo.features.backbone import PIXELS
from painting2photo.losses.base import LossContext

INITIAL_LOGIT = -3.0
POSITIVE_WEIGHT = 3.0
WEIGHT_DECAY = 0.002
MIN_POSITIVE_DARKENING, MAX_NEGATIVE_DARKENING = 0.025, 0.002
"""The fraction of a token's light that synthetic marks absorb. Tokens between the two have no label."""
MIN_MARK_PROBABILITY, FULL_MARK_PROBABILITY = 0.2, 0.55


class MarkProbe(nn.Module):
    """Learns from synthetic marks on the backbone's `layer`, of `channels`, and generalizes to real ones."""

    def __init__(self, layer: str, channels: int) -> None:
        super().__init__()
        self.layer = layer
        self.marks = SyntheticMarks(probability=1)
        self.weight = nn.Parameter(torch.zeros(channels, 1, 1))
        self.bias = nn.Parameter(torch.tensor(INITIAL_LOGIT))

    def forward(self, context: LossContext) -> tuple[Tensor, Tensor]:
        """Return the probe's loss, and a (batch, 1, rows, columns) mask of the target's own marks."""
        probability = self._compute_logits(context.target_features[self.layer]).detach().sigmoid()
        count = (len(probability) + 3) // 4  # A linear probe needs few samples.
        marked_images = self.marks(
            context.target.images[:count], context.source.random_values[:count, -RANDOM_COUNT:]
        )
        marked = context.extract_features(marked_images, [self.layer])
        logits = self._compute_logits(marked[self.layer])
        clean_pixels = context.target_features[PIXELS][:count]
        darkening = ((clean_pixels - marked[PIXELS]) / (clean_pixels + 1.05)).mean(1, keepdim=True)
        darkening = F.adaptive_avg_pool2d(darkening, (logits.shape[2], logits.shape[3]))
        is_positive = darkening > MIN_POSITIVE_DARKENING
        # A painting's own marks have no label, so those that the probe already detects are left out.
        is_negative = (darkening < MAX_NEGATIVE_DARKENING) & (probability[:count] < 0.5)
        errors = POSITIVE_WEIGHT * is_positive * F.softplus(-logits) + is_negative * F.softplus(logits)
        mask = (probability - MIN_MARK_PROBABILITY) / (FULL_MARK_PROBABILITY - MIN_MARK_PROBABILITY)
        return errors.mean() + WEIGHT_DECAY * self.weight.square().sum(), mask.clamp(0, 1)

    def _compute_logits(self, tokens: Tensor) -> Tensor:
        return (tokens.float() * self.weight).sum(1, keepdim=True) + self.bias
