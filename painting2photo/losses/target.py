"""The default target of the loss terms."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from painting2photo.data.batch import DomainBatch
from painting2photo.losses.base import LossTarget


class TargetBuilder(nn.Module):
    """Builds the `LossTarget` of a batch. This base class compares a translation with its source."""

    changes_images = False
    """Whether the target images differ from the source, so that they need their own backbone pass."""

    def forward(self, source: DomainBatch, shift_images: Callable[[Tensor], Tensor]) -> LossTarget:
        """`shift_images` aligns a (batch, channels, size, size) tensor with the step's feature maps."""
        one_channel = source.images[:, :1]
        return LossTarget(source.images, torch.ones_like(one_channel), torch.zeros_like(one_channel))
