"""Wide 3x3 convolutions by Winograd's F(4x4, 3x3) (Lavin and Gray 2016), for float32 training on a CPU.

It takes a quarter of the multiplications, forward and backward. The relative error is about 1e-6.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from painting2photo.networks.layers import PaddedConv
from painting2photo.performance.kernels import TunedPaddedConv

OUTPUT_TILE = 4
INPUT_TILE = 6
MIN_CHANNELS = 128
MIN_POSITIONS = 32 * 32
"""For narrower layers or smaller maps, the transforms cost more than they save."""

INPUT_TRANSFORM = (
    (4, 0, -5, 0, 1, 0),
    (0, -4, -4, 1, 1, 0),
    (0, 4, -4, -1, 1, 0),
    (0, -2, -1, 2, 1, 0),
    (0, 2, -1, -2, 1, 0),
    (0, 4, 0, -5, 0, 1),
)
KERNEL_TRANSFORM = (
    (1 / 4, 0, 0),
    (-1 / 6, -1 / 6, -1 / 6),
    (-1 / 6, 1 / 6, -1 / 6),
    (1 / 24, 1 / 12, 1 / 6),
    (1 / 24, -1 / 12, 1 / 6),
    (0, 0, 1),
)
OUTPUT_TRANSFORM = ((1, 1, 1, 1, 1, 0), (0, 1, -1, 2, -2, 0), (0, 1, 1, 4, 4, 0), (0, 1, -1, 8, -8, 1))


def _apply_transform(transform: tuple[tuple[float, ...], ...], tiles: Tensor) -> Tensor:
    """Apply `transform` along both axes of `tiles`, which are flattened to (positions in a tile, count)."""
    matrix = tiles.new_tensor(transform)
    return torch.kron(matrix, matrix) @ tiles


def convolve_winograd(features: Tensor, weight: Tensor) -> Tensor:
    """Return `F.conv2d(features, weight)` in channels-last. The output's sides must be multiples of 4."""
    batch_size, channels = features.shape[:2]
    tiles = features.permute(0, 2, 3, 1).unfold(1, INPUT_TILE, OUTPUT_TILE).unfold(2, INPUT_TILE, OUTPUT_TILE)
    row_count, column_count = tiles.shape[1:3]
    tile_area = INPUT_TILE**2
    tiles = _apply_transform(INPUT_TRANSFORM, tiles.permute(4, 5, 0, 1, 2, 3).reshape(tile_area, -1))
    kernels = _apply_transform(KERNEL_TRANSFORM, weight.flatten(2).flatten(0, 1).T)
    products = tiles.view(tile_area, -1, channels) @ kernels.view(tile_area, -1, channels).mT
    outputs = _apply_transform(OUTPUT_TRANSFORM, products.view(tile_area, -1))
    outputs = outputs.view(OUTPUT_TILE, OUTPUT_TILE, batch_size, row_count, column_count, -1)
    outputs = outputs.permute(2, 3, 0, 4, 1, 5)
    return outputs.reshape(batch_size, OUTPUT_TILE * row_count, OUTPUT_TILE * column_count, -1).permute(
        0, 3, 1, 2
    )


class WinogradConv(nn.Conv2d):
    def forward(self, input: Tensor) -> Tensor:
        margin = int(self.padding[0])
        height, width = (side + 2 * margin - 2 for side in input.shape[2:])
        if height % OUTPUT_TILE or width % OUTPUT_TILE or height * width < MIN_POSITIONS:
            return super().forward(input)
        outputs = convolve_winograd(F.pad(input, [margin] * 4) if margin else input, self.weight)
        return outputs if self.bias is None else outputs + self.bias[:, None, None]


class WinogradPaddedConv(TunedPaddedConv, WinogradConv):
    """Pads as `PaddedConv` does, then convolves as `WinogradConv` does."""


WINOGRAD_CLASSES: dict[type[nn.Module], type[nn.Conv2d]] = {
    nn.Conv2d: WinogradConv,
    PaddedConv: WinogradPaddedConv,
    TunedPaddedConv: WinogradPaddedConv,
}


def apply_winograd(network: nn.Module) -> None:
    """Switch each trainable, wide, plain 3x3 convolution of `network` to Winograd's algorithm, in place."""
    for layer in network.modules():
        if not isinstance(layer, nn.Conv2d) or type(layer) not in WINOGRAD_CLASSES:
            continue
        is_plain = (layer.kernel_size, layer.stride, layer.dilation, layer.groups) == (
            (3, 3),
            (1, 1),
            (1, 1),
            1,
        )
        has_zero_padding = layer.padding_mode == "zeros" and layer.padding in ((0, 0), (1, 1))
        is_wide = min(layer.in_channels, layer.out_channels) >= MIN_CHANNELS
        if is_plain and has_zero_padding and is_wide and layer.weight.requires_grad:
            layer.__class__ = WINOGRAD_CLASSES[type(layer)]
