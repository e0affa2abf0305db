"""Pixel-level cues for the part masks. Images are (1, 3, height, width), in [-1, 1]."""

import kornia
import torch
from torch import Tensor
from torch.nn import functional as F

from painting2photo.networks.layers import apply_box_filter

CONTRAST_QUANTILES = (0.005, 0.995)
TARGET_CONTRAST_RANGE = 1.5
MAX_CONTRAST_GAIN = 2.5

HIGH_PASS_WINDOW = 3
DETAIL_WINDOW = 5
DETAIL_THRESHOLD = 0.022
"""The mean absolute high-pass value at which the smoothness is 0.5."""

SCORE_SHARPNESS = 6
BILATERAL_WINDOW = 9
BILATERAL_COLOR_SIGMA = 0.15
BILATERAL_SPATIAL_SIGMA = (4, 4)


def stretch_contrast(painting: Tensor) -> Tensor:
    """Raise a low contrast, so that faint lines on dark silk are not classified as bare paper."""
    low, high = painting.mean(1).flatten().quantile(painting.new_tensor(CONTRAST_QUANTILES))
    gain = (TARGET_CONTRAST_RANGE / (high - low)).clamp(1, MAX_CONTRAST_GAIN)
    mean = painting.mean()
    return (painting - mean) * gain + mean


def compute_smoothness(image: Tensor) -> Tensor:
    """Return a (1, 1, height, width) map: 1 on sky, still water, blur and bare paper, and 0 on texture.

    It is computed at half size, which removes the weave of silk.
    """
    gray = F.avg_pool2d(image.mean(1, keepdim=True), 2)
    high_pass = gray - apply_box_filter(gray, HIGH_PASS_WINDOW)
    detail = apply_box_filter(high_pass.abs(), DETAIL_WINDOW)
    return F.interpolate(1 / (1 + (detail / DETAIL_THRESHOLD) ** 3), image.shape[2:], mode="bilinear")


def upsample_scores(scores: Tensor, image: Tensor) -> Tensor:
    """Convert (1, channels, rows, columns) probe scores to probabilities at the size of `image`.

    A joint bilateral filter aligns their boundaries with the edges of `image`.
    """
    guide = F.avg_pool2d(image, 2)
    probabilities = torch.sigmoid(SCORE_SHARPNESS * F.interpolate(scores, guide.shape[2:], mode="bicubic"))
    probabilities = kornia.filters.joint_bilateral_blur(
        probabilities, guide, BILATERAL_WINDOW, BILATERAL_COLOR_SIGMA, BILATERAL_SPATIAL_SIGMA
    )
    return F.interpolate(probabilities, image.shape[2:], mode="bilinear")
