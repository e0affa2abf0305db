"""DINOv2 tokens of a photo, at a fixed token count."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from painting2photo.features.dinov2 import TOKEN_STRIDE, DinoV2
from painting2photo.features.token_probe import concatenate_layers
from painting2photo.sand.image_ops import resize_array

TASK = "subject"
CELL_COUNT = 4
"""The probe predicts this many cells along each side of a token."""
MAX_ASPECT_RATIO = 3.0
"""A longer image is squeezed to this ratio, so that its short side keeps enough tokens."""


def extract_tokens(backbone: DinoV2, image: np.ndarray, layers: Sequence[str], scale: int) -> Tensor:
    """Return the (rows, columns, channels) tokens of a uint8 RGB image, resized to about `scale`² pixels."""
    stretch = math.sqrt(np.clip(image.shape[1] / image.shape[0], 1 / MAX_ASPECT_RATIO, MAX_ASPECT_RATIO))
    shape = tuple(round(side / TOKEN_STRIDE) * TOKEN_STRIDE for side in (scale / stretch, scale * stretch))
    batch = torch.from_numpy(resize_array(image, shape)).permute(2, 0, 1)[None] / 127.5 - 1
    with torch.no_grad():
        return concatenate_layers(backbone(batch, layers), layers)[0].permute(1, 2, 0)
