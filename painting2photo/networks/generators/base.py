"""The base class of generators."""

import copy
import math
from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor, nn

from painting2photo.errors import UserError
from painting2photo.networks.layers import replace_norms

WINDOW_SIZE = 256
WINDOW_COUNT = 16

type TileFunction = Callable[[Tensor, tuple[int, int]], Tensor]
"""Maps a tile, and the row and column of its top left corner in the image, to the translated tile."""


class Generator(nn.Module):
    """Maps (batch, 3, height, width) images in [-1, 1] to images of the same shape and range.

    Attributes:
        size_multiple: Each input side is a multiple of this. Callers pad images to it.
        min_input_size: Minimum input side, in pixels.
        receptive_radius: The largest distance, in pixels, at which an input pixel affects an output pixel,
            per-image statistics aside. Tiles overlap by this much.
        uses_color_statistics: Whether training passes `forward` a second argument: the color statistics of
            the whole images that the crops come from.
    """

    size_multiple: int = 1
    min_input_size: int = 1
    receptive_radius: int = 128
    uses_color_statistics: bool = False

    def forward_with_activations(
        self, images: Tensor, layers: Sequence[str]
    ) -> tuple[Tensor, dict[str, Tensor]]:
        """Return the output and the activations of `layers`, for loss terms with `generator_layers`."""
        raise UserError(
            f"a loss term reads the generator layers {list(layers)}, but {type(self).__name__} has none"
        )

    def encode_images(self, images: Tensor, layers: Sequence[str]) -> dict[str, Tensor]:
        """Return the activations of `layers`. Override it to skip the layers after the last of them."""
        return self.forward_with_activations(images, layers)[1]

    def create_tile_function(self, image: Tensor) -> TileFunction:
        """Return this network for tiles of the (1, 3, height, width) `image`, with shared statistics.

        Exact statistics would take one pass for each instance norm, so they come from windows across the
        image. Batch norm over those windows equals instance norm over their union, and stores the result.
        """
        network = copy.deepcopy(self)
        replace_norms(network, partial(nn.BatchNorm2d, momentum=1, affine=False, device=image.device))
        network(_sample_windows(image))  # The new layers are in training mode.
        network.eval()
        return lambda tile, origin: network(tile)


def _sample_windows(image: Tensor) -> Tensor:
    """Return a batch of windows that each stand for an equal area of `image`."""
    height, width = image.shape[2:]
    if height * width <= WINDOW_COUNT * WINDOW_SIZE**2:
        return image
    window_height, window_width = min(height, WINDOW_SIZE), min(width, WINDOW_SIZE)
    row_count = min(max(round(math.sqrt(WINDOW_COUNT * height / width)), 1), WINDOW_COUNT)
    tops = _compute_window_offsets(height, window_height, row_count)
    lefts = _compute_window_offsets(width, window_width, WINDOW_COUNT // row_count)
    return torch.cat(
        [image[..., top : top + window_height, left : left + window_width] for top in tops for left in lefts]
    )


def _compute_window_offsets(length: int, window_length: int, count: int) -> list[int]:
    centers = (int((index + 0.5) * length / count) for index in range(count))
    return [min(max(center - window_length // 2, 0), length - window_length) for center in centers]
