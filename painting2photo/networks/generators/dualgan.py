"""DualGAN's generator: a U-Net that downsamples to 1x1, with dropout as its source of noise."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from painting2photo.errors import require
from painting2photo.networks.generators.base import Generator
from painting2photo.networks.generators.registry import register_generator
from painting2photo.networks.layers import InstanceNorm, initialize_weights

DROPOUT_PROBABILITY = 0.5
DROPOUT_LEVEL_COUNT = 3
"""The number of innermost decoder levels that have dropout."""
PATTERN_SIZE = 8
MAX_LEVELS = 8
MAX_WIDTH_FACTOR = 8
LEAKY_RELU_SLOPE = 0.2


class PersistentDropout(nn.Module):
    """Dropout that stays active in eval mode, with one stored, tiled mask, so that results are repeatable."""

    pattern: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        keep_probability = 1 - DROPOUT_PROBABILITY
        is_kept = torch.rand(channels, PATTERN_SIZE, PATTERN_SIZE) < keep_probability
        self.register_buffer("pattern", is_kept.float() / keep_probability)

    def forward(self, x: Tensor) -> Tensor:
        if self.training:
            return F.dropout(x, DROPOUT_PROBABILITY)
        rows, columns = (torch.arange(side, device=x.device) % PATTERN_SIZE for side in x.shape[2:])
        return x * self.pattern[:, rows][:, :, columns]


@register_generator("dualgan")
class DualGANGenerator(Generator):
    """The U-Net of Yi et al. (2017).

    Args:
        width: The channel count of the first level. It doubles at each level, up to 8 times `width`.
        levels: The number of stride-2 convolutions, from 2 to 8.
    """

    def __init__(self, width: int, levels: int) -> None:
        super().__init__()
        require(width > 0, f"width={width} must be positive")
        require(1 < levels <= MAX_LEVELS, f"levels={levels} must be from 2 to {MAX_LEVELS}")
        self.size_multiple = self.min_input_size = 2**levels
        self.receptive_radius = 2 * self.size_multiple
        widths = [3, *(width * min(2**level, MAX_WIDTH_FACTOR) for level in range(levels))]
        self.downs = nn.ModuleList()
        self.ups = nn.ModuleList()
        for level in range(levels):
            fine_channels, coarse_channels = widths[level], widths[level + 1]
            is_innermost = level == levels - 1
            decoder_channels = coarse_channels if is_innermost else 2 * coarse_channels
            down: list[nn.Module] = [nn.Conv2d(fine_channels, coarse_channels, 4, stride=2, padding=1)]
            up = [nn.ReLU(), nn.ConvTranspose2d(decoder_channels, fine_channels, 4, stride=2, padding=1)]
            if level > 0:
                down.insert(0, nn.LeakyReLU(LEAKY_RELU_SLOPE))
                if not is_innermost:
                    down.append(InstanceNorm(coarse_channels))
                up.append(InstanceNorm(fine_channels))
                if level >= levels - DROPOUT_LEVEL_COUNT:
                    up.append(PersistentDropout(fine_channels))
            self.downs.append(nn.Sequential(*down))
            self.ups.insert(0, nn.Sequential(*up))
        initialize_weights(self)

    def forward(self, images: Tensor) -> Tensor:
        skips = [images]
        for down in self.downs:
            skips.append(down(skips[-1]))
        x = self.ups[0](skips.pop())
        for up in self.ups[1:]:
            x = up(torch.cat([x, skips.pop()], 1))
        return torch.tanh(x)
