"""The region probe's probabilities for each token of an image."""

import math
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from painting2photo.features.dinov2 import TOKEN_STRIDE, DinoV2
from painting2photo.features.token_probe import TokenProbe, concatenate_layers

TASK = "regions"
SURFACE_CLASSES = ["painting", "mount"]
MARK_CLASSES = ["unmarked", "inscription", "seal"]
"""The probe holds two classifiers, with one softmax each, because a mark can lie on either surface."""
MIN_SHORT_SIDE = 256
TARGET_TOKEN_COUNT = 768
MAX_TOKEN_COUNT = 16_384
WINDOW_LENGTH = 56
WINDOW_OVERLAP = 8
"""In tokens. Attention costs the square of the token count, so a scroll is processed in windows."""


class RegionProbabilities(NamedTuple):
    """Three float32 maps of one shape, in [0, 1]."""

    painting: np.ndarray
    inscription: np.ndarray
    seal: np.ndarray


def compute_grid_size(size: tuple[int, int]) -> tuple[int, int]:
    """Return the (columns, rows) of tokens with which an image of `size` is analyzed."""
    pixel_count = size[0] * size[1]
    tokens_per_pixel = min(math.sqrt(TARGET_TOKEN_COUNT / pixel_count), 1 / TOKEN_STRIDE)
    tokens_per_pixel = max(tokens_per_pixel, MIN_SHORT_SIDE / TOKEN_STRIDE / min(size))
    tokens_per_pixel = min(tokens_per_pixel, math.sqrt(MAX_TOKEN_COUNT / pixel_count))
    columns, rows = (max(round(side * tokens_per_pixel), 1) for side in size)
    return columns, rows


def matches_probe(backbone: DinoV2, probe: TokenProbe) -> bool:
    """Whether `backbone` has loaded the layers that `probe` reads, with the expected channel count."""
    loaded_layers = list(backbone.channels)[: len(backbone.blocks)]
    if not set(probe.layers) <= set(loaded_layers):
        return False
    return sum(backbone.channels[layer] for layer in probe.layers) == probe.weight.shape[1]


def extract_tokens(backbone: DinoV2, image: Image.Image, layers: list[str]) -> Tensor:
    """Return the (1, channels, rows, columns) tokens of an RGB `image`, on the device of `backbone`."""
    pixels = torch.from_numpy(np.array(image)).to(next(backbone.buffers()).device)
    with torch.no_grad():
        return concatenate_layers(backbone(pixels.permute(2, 0, 1)[None] / 127.5 - 1, layers), layers)


def predict_probabilities(backbone: DinoV2, probe: TokenProbe, image: Image.Image) -> RegionProbabilities:
    """Return (rows, columns) maps for an RGB `image` whose sides are multiples of TOKEN_STRIDE."""
    columns, rows = (side // TOKEN_STRIDE for side in image.size)
    logit_sum, weight_sum = torch.zeros(len(probe.classes), rows, columns), torch.zeros(rows, columns)
    for top, bottom in _list_windows(rows):
        for left, right in _list_windows(columns):
            window = image.crop(tuple(TOKEN_STRIDE * edge for edge in (left, top, right, bottom)))  # type: ignore[arg-type]
            logits = probe.compute_logits(extract_tokens(backbone, window, probe.layers))[0].cpu()
            weight = torch.outer(*(torch.hann_window(side + 2, False)[1:-1] for side in logits.shape[1:]))
            logit_sum[:, top:bottom, left:right] += weight * logits
            weight_sum[top:bottom, left:right] += weight
    surface_logits, mark_logits = (logit_sum / weight_sum).split([len(SURFACE_CLASSES), len(MARK_CLASSES)])
    painting, _ = surface_logits.softmax(0).numpy()
    _, inscription, seal = mark_logits.softmax(0).numpy()
    return RegionProbabilities(painting, inscription, seal)


def _list_windows(length: int) -> list[tuple[int, int]]:
    """Return the start and end of the fewest equal, overlapping windows that cover `length` tokens."""
    count = max(math.ceil((length - WINDOW_OVERLAP) / (WINDOW_LENGTH - WINDOW_OVERLAP)), 1)
    step = (length - WINDOW_OVERLAP) / count
    return [(round(index * step), round((index + 1) * step) + WINDOW_OVERLAP) for index in range(count)]
