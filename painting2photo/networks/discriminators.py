"""The base class of discriminators, the paper's PatchGAN, and small heads on a frozen backbone's features."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from painting2photo.config.model import HEAD_GROUP_SIZE
from painting2photo.extensions import TARGET_KEY, instantiate
from painting2photo.features.backbone import PIXELS, FeatureMaps
from painting2photo.networks.layers import InstanceNorm, initialize_weights

LEAKY_RELU_SLOPE = 0.2
MIN_UNSTRIDED_CHANNELS = 256
"""Backbone layers narrower than this have large maps and small receptive fields, so their heads stride."""
DEFAULT_SETTINGS = ("width", "patch_weight", "head_width", "layers")
"""Keys that every `model` choice puts in `model.discriminator`, whichever class it names."""


class Discriminator(nn.Module):
    """Scores images as real or generated.

    For a network on pixels, define `forward(images)`, from (batch, 3, height, width) in [-1, 1] to logits
    with the batch axis first. For several heads or backbone features, override `compute_logits`.

    A constructor receives `feature_channels` (the width of each layer in `model.discriminator.layers`),
    `logit_channels` (3 with `model.parts`, else 1) and `genre_count` if it has parameters of those names.
    """

    def compute_logits(self, features: FeatureMaps, genres: Tensor) -> dict[str, Tensor]:
        """Return float32 logits by head. `features` has the images under PIXELS; `genres` is (batch,)."""
        return {PIXELS: self(features[PIXELS]).float()}

    def get_head_weight(self, head_name: str) -> float:
        """Return the weight of that head's loss."""
        return 1


class PatchGAN(nn.Sequential):
    """Gives `logit_channels` logits for each 70x70 patch. `width` is the first layer's channel count."""

    def __init__(self, width: int, logit_channels: int = 1) -> None:
        super().__init__(nn.Conv2d(3, width, 4, 2, 1), nn.LeakyReLU(LEAKY_RELU_SLOPE))
        channel_pairs = pairwise([width, 2 * width, 4 * width, 8 * width])
        for (in_channels, out_channels), stride in zip(channel_pairs, (2, 2, 1), strict=True):
            self.append(nn.Conv2d(in_channels, out_channels, 4, stride, 1))
            self.append(InstanceNorm(out_channels))
            self.append(nn.LeakyReLU(LEAKY_RELU_SLOPE))
        self.append(nn.Conv2d(8 * width, logit_channels, 4, 1, 1))
        initialize_weights(self)


class FeatureHead(nn.Sequential):
    """Gives a logit map for backbone features of `in_channels`, each scaled to unit RMS over channels."""

    def __init__(self, in_channels: int, width: int, logit_channels: int) -> None:
        super().__init__()
        if in_channels < MIN_UNSTRIDED_CHANNELS:
            first_convolution = nn.Conv2d(in_channels, width, 3, 2, 1)
        else:
            first_convolution = nn.Conv2d(in_channels, width, 1)
        for convolution in first_convolution, nn.Conv2d(width, width, 3, 1, 1):
            self.append(convolution)
            self.append(nn.GroupNorm(max(width // HEAD_GROUP_SIZE, 1), width))
            self.append(nn.LeakyReLU(LEAKY_RELU_SLOPE))
        self.append(nn.Conv2d(width, logit_channels, 1))

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input * torch.rsqrt(input.square().mean(1, keepdim=True) + 1e-6))


class MultiHeadDiscriminator(Discriminator):
    """A PatchGAN of `width`, weighted by `patch_weight`, and feature heads whose weights sum to 1."""

    def __init__(
        self,
        width: int,
        patch_weight: float,
        head_width: int,
        feature_channels: Mapping[str, int],
        logit_channels: int = 1,
    ) -> None:
        super().__init__()
        self.heads = nn.ModuleDict()
        self.head_weights: dict[str, float] = {}
        for layer, channels in feature_channels.items():
            self.heads[layer] = FeatureHead(channels, head_width, logit_channels)
            self.head_weights[layer] = 1 / len(feature_channels)
        if patch_weight:
            self.heads[PIXELS] = PatchGAN(width, logit_channels)
            self.head_weights[PIXELS] = patch_weight

    def compute_logits(self, features: FeatureMaps, genres: Tensor) -> dict[str, Tensor]:
        return {layer: head(features[layer]).float() for layer, head in self.heads.items()}

    def get_head_weight(self, head_name: str) -> float:
        return self.head_weights[head_name]


def build_discriminator(
    description: Mapping[str, Any], feature_channels: Mapping[str, int], logit_channels: int, genre_count: int
) -> Discriminator:
    """Build the class that `model.discriminator` names, by default `MultiHeadDiscriminator`."""
    arguments = dict(description)
    arguments[TARGET_KEY] = arguments.get(TARGET_KEY) or f"{__name__}.{MultiHeadDiscriminator.__name__}"
    defaults = {name: arguments.pop(name) for name in DEFAULT_SETTINGS if name in arguments}
    return instantiate(
        arguments,
        Discriminator,
        "model.discriminator",
        feature_channels=feature_channels,
        logit_channels=logit_channels,
        genre_count=genre_count,
        **defaults,
    )
