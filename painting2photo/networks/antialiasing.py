"""CUT's discriminator, and the antialiased downsampling (Zhang 2019) that it shares with CUT's generator."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from painting2photo.networks.discriminators import LEAKY_RELU_SLOPE, Discriminator
from painting2photo.networks.layers import InstanceNorm

XAVIER_GAIN = 0.02


class BlurDownsample(nn.Module):
    """Halves (batch, channels, height, width) features after a 3x3 binomial filter, with reflection."""

    def forward(self, features: Tensor) -> Tensor:
        channels = features.shape[1]
        taps = (2 - torch.arange(-1, 2, device=features.device).abs()) / 4
        kernel = torch.outer(taps, taps).to(features.dtype).repeat(channels, 1, 1, 1)
        return F.conv2d(F.pad(features, [1, 1, 1, 1], "reflect"), kernel, stride=2, groups=channels)


def initialize_xavier(network: nn.Module) -> None:
    """Give each convolution and linear layer small Xavier-normal weights and zero biases, as CUT does."""
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d | nn.Linear):
            nn.init.xavier_normal_(layer.weight, XAVIER_GAIN)
            if layer.bias is not None:
                nn.init.zeros_(layer.bias)


class AntialiasedPatchGAN(Discriminator):
    """A PatchGAN with `BlurDownsample` in place of strides. `width` is the first layer's channel count."""

    def __init__(self, width: int, logit_channels: int = 1) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Conv2d(3, width, 4, 1, 1), nn.LeakyReLU(LEAKY_RELU_SLOPE))
        for in_channels, out_channels in pairwise([width, 2 * width, 4 * width, 8 * width]):
            self.layers.append(BlurDownsample())
            self.layers.append(nn.Conv2d(in_channels, out_channels, 4, 1, 1))
            self.layers.append(InstanceNorm(out_channels))
            self.layers.append(nn.LeakyReLU(LEAKY_RELU_SLOPE))
        self.layers.append(nn.Conv2d(8 * width, logit_channels, 4, 1, 1))
        initialize_xavier(self)

    def forward(self, images: Tensor) -> Tensor:
        return self.layers(images)
