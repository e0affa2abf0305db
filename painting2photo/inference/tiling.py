"""Application of a generator to images of any size, in bounded memory."""

import math
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from painting2photo.networks.generators import Generator

TILE_PIXELS = 1024 * 1024
"""The maximum number of pixels in one forward pass, excluding a tile's margins."""


def pad_for_generator(images: Tensor, generator: Generator) -> Tensor:
    """Replicate the bottom and right edges of (batch, 3, height, width) `images` up to a valid input size."""
    height, width = images.shape[2:]
    bottom_padding = _compute_padding(height, generator)
    right_padding = _compute_padding(width, generator)
    return F.pad(images, [0, right_padding, 0, bottom_padding], "replicate")


def _compute_padding(length: int, generator: Generator) -> int:
    """`length` is symbolic during ONNX export, which rules out `max` and `math.ceil`."""
    multiple = generator.size_multiple
    block_count = torch.sym_max((length + multiple - 1) // multiple, generator.min_input_size // multiple)
    return cast(int, block_count * multiple - length)


class PaddedGenerator(nn.Module):
    """Applies a generator in one pass to (batch, 3, height, width) images in [-1, 1], of any size."""

    def __init__(self, generator: Generator) -> None:
        super().__init__()
        self.generator = generator

    def forward(self, images: Tensor) -> Tensor:
        height, width = images.shape[2:]
        return self.generator(pad_for_generator(images, self.generator))[..., :height, :width]


def translate_in_tiles(generator: Generator, image: Tensor, tile_pixels: int = TILE_PIXELS) -> Tensor:
    """Translate a (1, 3, height, width) `image` in [-1, 1], in tiles of about `tile_pixels` pixels.

    The margins cover the generator's receptive field, so the tiles need no blending.
    """
    multiple = generator.size_multiple
    padded = pad_for_generator(image, generator)
    translate_tile = generator.create_tile_function(padded)
    height, width = padded.shape[2:]
    margin = math.ceil(generator.receptive_radius / multiple) * multiple
    tile_height = min(height, max(math.isqrt(tile_pixels) // multiple, 1) * multiple)
    tile_width = max(tile_pixels // tile_height // multiple, 1) * multiple

    result = torch.empty_like(padded)
    for top in range(0, height, tile_height):
        for left in range(0, width, tile_width):
            bottom, right = top + tile_height, left + tile_width
            outer_top, outer_left = max(top - margin, 0), max(left - margin, 0)
            tile = padded[..., outer_top : bottom + margin, outer_left : right + margin]
            translated = translate_tile(tile, (outer_top, outer_left))
            rows = slice(top - outer_top, bottom - outer_top)
            columns = slice(left - outer_left, right - outer_left)
            result[..., top:bottom, left:right] = translated[..., rows, columns]
    return result[..., : image.shape[2], : image.shape[3]]
