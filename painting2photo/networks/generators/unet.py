"""The fast recipe's generator: a small U-Net whose only global input is the image's color statistics.

No layer pools over the image, so tiling is exact and there are no instance-norm artifacts. Replicate padding
carries no position information, so the network cannot learn a fixed pattern at a fixed position.
"""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from painting2photo.errors import require
from painting2photo.networks.color_statistics import (
    STATISTICS_CHANNELS,
    compute_color_statistics,
    compute_paper_likeness,
    compute_transmittance,
)
from painting2photo.networks.generators.base import Generator, TileFunction
from painting2photo.networks.generators.registry import register_generator
from painting2photo.networks.layers import PaddedConv
from painting2photo.networks.noise import NOISE_CHANNELS, convert_noise_to_tints, generate_sinusoidal_noise

MAX_LEVELS = 6
MAX_BLOCKS = 100
SUBPIXEL_COUNT = 4
INPUT_CHANNELS = 10
"""The image, its standardized form, its flat-field corrected form, and the paper likeness."""
OUTPUT_CHANNELS = (1, 1, 3)
"""The gain of the image, the gain of the corrected image, and an RGB offset."""
RMS_NORM_EPSILON = 1e-4
STD_EPSILON = 0.1
# The corrected image shows the painting on light gray paper.
CORRECTED_SCALE = 1.8
CORRECTED_OFFSET = -1.1
MAX_CORRECTED_VALUE = 1.5
# The head starts at zero, so the initial output mixes the image and its corrected form with these gains.
BASE_IMAGE_GAIN = 0.4
BASE_CORRECTED_GAIN = 0.8


def _build_convolution(input_channels: int, output_channels: int, stride: int = 1) -> nn.Conv2d:
    return PaddedConv(input_channels, output_channels, 3, "replicate", stride)


def _apply_activation(x: Tensor) -> Tensor:
    """Apply RMS norm over each pixel's channels, then SiLU."""
    return F.silu(x * torch.rsqrt(x.square().mean(1, keepdim=True) + RMS_NORM_EPSILON))


def _upsample_bilinear(x: Tensor) -> Tensor:
    return F.interpolate(x, scale_factor=2.0, mode="bilinear")


def _shuffle_subpixels(subpixels: Tensor) -> Tensor:
    """Pixel-shuffle only the high frequencies, so that a flat region cannot become a checkerboard."""
    low_pass = F.avg_pool2d(subpixels, 3, stride=1, padding=1, count_include_pad=False)
    coarse = _upsample_bilinear(low_pass.unflatten(1, (-1, SUBPIXEL_COUNT)).mean(2))
    return coarse + F.pixel_shuffle(subpixels - low_pass, 2)


class ResidualBlock(nn.Module):
    """A pre-activation residual block of two 3x3 convolutions with `width` channels."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = _build_convolution(width, width)
        self.second = _build_convolution(width, width)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.second(F.silu(self.first(_apply_activation(x))))


@register_generator("unet")
class UNetGenerator(Generator):
    """A U-Net that predicts per-pixel gains and offsets for its input.

    Args:
        widths: The channel counts at 1/2, 1/4, ... of the input size.
        blocks: The number of residual blocks at the coarsest level.
        dapple: Whether it also predicts where to add noise that resembles defocused foliage.
    """

    uses_color_statistics = True

    def __init__(self, widths: Sequence[int], blocks: int, dapple: bool = False) -> None:
        super().__init__()
        require(
            1 < len(widths) <= MAX_LEVELS and min(widths) > 0,
            f"widths={list(widths)} must be 2 to {MAX_LEVELS} positive numbers",
        )
        require(0 < blocks <= MAX_BLOCKS, f"blocks={blocks} must be from 1 to {MAX_BLOCKS}")
        self.size_multiple = self.min_input_size = 2 ** len(widths)
        self.receptive_radius = self.size_multiple * (2 * blocks + 8)
        level_widths = list(pairwise(widths))

        self.stem = _build_convolution(SUBPIXEL_COUNT * INPUT_CHANNELS, widths[0])
        self.downs = nn.ModuleList()
        for level, (fine, coarse) in enumerate(level_widths, 1):
            block_count = blocks if level == len(level_widths) else 1
            downsampling = _build_convolution(fine, coarse, stride=2)
            residual_blocks = [ResidualBlock(coarse) for _ in range(block_count)]
            self.downs.append(nn.Sequential(downsampling, *residual_blocks))
        self.context = nn.Conv2d(STATISTICS_CHANNELS + NOISE_CHANNELS, widths[-2], 1)
        self.ups = nn.ModuleList(_build_convolution(coarse, fine) for fine, coarse in reversed(level_widths))
        self.merges = nn.ModuleList(ResidualBlock(fine) for fine, _ in reversed(level_widths))
        self.head = _build_convolution(widths[0], SUBPIXEL_COUNT * sum(OUTPUT_CHANNELS))
        self.gate = nn.Conv2d(widths[0], 1, 1) if dapple else None
        for layer in filter(None, [self.head, self.gate]):
            for parameter in layer.parameters():
                nn.init.zeros_(parameter)

    def forward(
        self, images: Tensor, color_statistics: Tensor | None = None, origin: tuple[int, int] = (0, 0)
    ) -> Tensor:
        """Translate `images`. A crop or tile passes its whole image's statistics, and its offset in it."""
        if color_statistics is None:
            color_statistics = compute_color_statistics(images)
        mean, std, _ = color_statistics.chunk(3, 1)
        transmittance = compute_transmittance(images, color_statistics)
        corrected = (CORRECTED_SCALE * transmittance + CORRECTED_OFFSET).clamp(max=MAX_CORRECTED_VALUE)
        standardized = (images - mean) / (std + STD_EPSILON)
        paper_likeness = 2 * compute_paper_likeness(images, color_statistics) - 1
        x = self.stem(F.pixel_unshuffle(torch.cat([images, standardized, corrected, paper_likeness], 1), 2))

        noise_stride = self.size_multiple // 2
        skips = []
        for down in self.downs:
            if down is self.downs[-1]:
                noise = generate_sinusoidal_noise(color_statistics, origin, x.shape[2:], noise_stride)
                x = x + self.context(torch.cat([color_statistics.expand(-1, -1, *x.shape[2:]), noise / 2], 1))
            skips.append(x)
            x = down(x)
        for up, merge in zip(self.ups, self.merges, strict=True):
            x = merge(skips.pop() + _upsample_bilinear(up(_apply_activation(x))))

        x = _apply_activation(x)
        image_gain, corrected_gain, offset = _shuffle_subpixels(self.head(x)).split(OUTPUT_CHANNELS, 1)
        if self.gate is not None:
            offset = offset + _upsample_bilinear(self.gate(x)) * convert_noise_to_tints(noise, noise_stride)
        return torch.tanh(
            images * (BASE_IMAGE_GAIN + image_gain)
            + corrected * (BASE_CORRECTED_GAIN + corrected_gain)
            + offset
        )

    def create_tile_function(self, image: Tensor) -> TileFunction:
        color_statistics = compute_color_statistics(image)
        return lambda tile, origin: self(tile, color_statistics, origin)
