"""The paper's generator: two downsampling stages, residual blocks, and two upsampling stages."""

from collections.abc import Sequence

from torch import Tensor, nn

from painting2photo.errors import require
from painting2photo.networks.generators.base import Generator
from painting2photo.networks.generators.registry import register_generator
from painting2photo.networks.layers import InstanceNorm, PaddedConv, initialize_weights

MAX_BLOCK_COUNT = 100


def build_stage(convolution: nn.Conv2d | nn.ConvTranspose2d) -> nn.Sequential:
    """Return `convolution`, followed by instance norm and ReLU."""
    return nn.Sequential(convolution, InstanceNorm(convolution.out_channels), nn.ReLU(inplace=True))


class ResidualBlock(nn.Sequential):
    """Two 3x3 convolutions of `width` channels, with reflection padding, added to the input."""

    def __init__(self, width: int) -> None:
        super().__init__(
            *build_stage(PaddedConv(width, width, 3, "reflect")),
            PaddedConv(width, width, 3, "reflect"),
            InstanceNorm(width),
        )

    def forward(self, input: Tensor) -> Tensor:
        return input + super().forward(input)


def validate_resnet_arguments(width: int, blocks: int) -> None:
    require(width > 0, f"width must be positive, not {width}")
    require(0 <= blocks <= MAX_BLOCK_COUNT, f"blocks must be from 0 to {MAX_BLOCK_COUNT}, not {blocks}")


class SequentialGenerator(Generator):
    """A generator that applies `self.layers` in order. Activations are named "input", "0", "1" and so on."""

    layers: nn.Sequential

    def forward(self, images: Tensor) -> Tensor:
        return self.layers(images)

    def forward_with_activations(
        self, images: Tensor, layers: Sequence[str]
    ) -> tuple[Tensor, dict[str, Tensor]]:
        activations = self._compute_activations(images, layers, len(self.layers))
        return activations[str(len(self.layers) - 1)], {name: activations[name] for name in layers}

    def encode_images(self, images: Tensor, layers: Sequence[str]) -> dict[str, Tensor]:
        depth = max([int(name) + 1 for name in layers if name.isdigit()], default=0)
        activations = self._compute_activations(images, layers, depth)
        return {name: activations[name] for name in layers}

    def _compute_activations(self, images: Tensor, layers: Sequence[str], depth: int) -> dict[str, Tensor]:
        activations = {"input": images}
        for index, layer in enumerate(list(self.layers)[:depth]):
            images = activations[str(index)] = layer(images)
        for name in layers:
            require(
                name in activations,
                f"the generator has no layer {name}: use input, or 0 to {len(self.layers) - 1}",
            )
        return activations


@register_generator("resnet")
class ResNetGenerator(SequentialGenerator):
    """Johnson et al. 2016: `width` channels at full size, and `blocks` residual blocks."""

    size_multiple = 4
    min_input_size = 8

    def __init__(self, width: int, blocks: int) -> None:
        super().__init__()
        validate_resnet_arguments(width, blocks)
        self.receptive_radius = 16 + 8 * blocks
        self.layers = nn.Sequential(
            build_stage(PaddedConv(3, width, 7, "reflect")),
            build_stage(nn.Conv2d(width, 2 * width, 3, 2, 1)),
            build_stage(nn.Conv2d(2 * width, 4 * width, 3, 2, 1)),
            *(ResidualBlock(4 * width) for _ in range(blocks)),
            build_stage(nn.ConvTranspose2d(4 * width, 2 * width, 3, 2, 1, output_padding=1)),
            build_stage(nn.ConvTranspose2d(2 * width, width, 3, 2, 1, output_padding=1)),
            PaddedConv(width, 3, 7, "reflect"),
            nn.Tanh(),
        )
        initialize_weights(self)
