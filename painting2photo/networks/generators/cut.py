"""CUT's generator (Park et al. 2020): the paper's ResNet, with antialiased resampling."""

from torch import nn

from painting2photo.networks.antialiasing import BlurDownsample, initialize_xavier
from painting2photo.networks.generators.registry import register_generator
from painting2photo.networks.generators.resnet import (
    ResidualBlock,
    SequentialGenerator,
    build_stage,
    validate_resnet_arguments,
)
from painting2photo.networks.layers import InstanceNorm, PaddedConv


def _build_downsampling(channels: int) -> nn.Sequential:
    return nn.Sequential(InstanceNorm(channels), nn.ReLU(inplace=True), BlurDownsample())


def _build_upsampling(channels: int) -> nn.Sequential:
    upsample = nn.Upsample(scale_factor=2, mode="bilinear")
    return nn.Sequential(upsample, *build_stage(nn.Conv2d(channels, channels // 2, 3, 1, 1)))


@register_generator("cut")
class CUTGenerator(SequentialGenerator):
    """`width` channels at full size, and `blocks` residual blocks.

    CUT compares the layers 0 (the padded input), 2 and 4 (the convolutions before each downsampling),
    and 6 and 10 (the first and the fifth residual block).
    """

    size_multiple = 4
    min_input_size = 8

    def __init__(self, width: int, blocks: int) -> None:
        super().__init__()
        validate_resnet_arguments(width, blocks)
        self.receptive_radius = 24 + 8 * blocks
        self.layers = nn.Sequential(
            nn.ReflectionPad2d(3),
            build_stage(nn.Conv2d(3, width, 7)),
            nn.Conv2d(width, 2 * width, 3, 1, 1),
            _build_downsampling(2 * width),
            nn.Conv2d(2 * width, 4 * width, 3, 1, 1),
            _build_downsampling(4 * width),
            *(ResidualBlock(4 * width) for _ in range(blocks)),
            _build_upsampling(4 * width),
            _build_upsampling(2 * width),
            PaddedConv(width, 3, 7, "reflect"),
            nn.Tanh(),
        )
        initialize_xavier(self)
