"""Soft masks of opaque paint, from a painting's (batch, 3, height, width) transmittance."""

import torch
from torch import Tensor
from torch.nn import functional as F

from painting2photo.networks.layers import apply_box_filter

NEIGHBORHOOD_SIZE = 9
"""At half resolution."""

WHITE_PAINT_TRANSMITTANCE = 1.04
WHITE_PAINT_GAIN = 1.5
PIGMENT_MIDPOINT = 0.1
"""The tint at which a pixel counts as half pigment."""
ENCLOSURE_GAIN = 2.5
"""An area counts as enclosed by pigment once more than 1 / ENCLOSURE_GAIN of its neighborhood is pigment."""

MIN_RED_TINT = 0.03
MAX_RED_TINT = 0.12
RED_TINT_SCALE = 0.04
MIN_LINE_CONTRAST = 0.008
LINE_CONTRAST_SCALE = 0.005
MIN_PETAL_TRANSMITTANCE = 0.6
INK_RAMP_WIDTH = 0.12
LIGHTNESS_RAMP_WIDTH = 0.2
EVIDENCE_GAIN = 4
EVIDENCE_OFFSET = 2.1


def detect_pigments(transmittance: Tensor) -> Tensor:
    """Return (batch, 1, height, width) in [0, 1]: colored or white paint, and the areas that it encloses."""
    gray = transmittance.mean(1, keepdim=True)
    chroma = (transmittance - gray).norm(dim=1, keepdim=True)
    tint = chroma + WHITE_PAINT_GAIN * (gray - WHITE_PAINT_TRANSMITTANCE).relu()
    pigment_mask = 1 / (1 + (PIGMENT_MIDPOINT / (tint + 1e-4)) ** 3)
    density = apply_box_filter(F.avg_pool2d(pigment_mask, 2), NEIGHBORHOOD_SIZE)
    enclosed_mask = (ENCLOSURE_GAIN * density - 1).clamp(0, 1)
    return torch.maximum(pigment_mask, F.interpolate(enclosed_mask, size=gray.shape[2:], mode="bilinear"))


def detect_pale_petals(transmittance: Tensor) -> Tensor:
    """Return (batch, 1, height, width) in [0, 1]: pale areas with faint lines or a red tint, and no ink."""
    half_size = F.avg_pool2d(transmittance, 2)
    red, green = half_size[:, :1], half_size[:, 1:2]
    gray = half_size.mean(1, keepdim=True)
    red_tint = (red - green - MIN_RED_TINT).clamp(0, MAX_RED_TINT)
    darkest_neighbor = -F.max_pool2d(-red, 3, 1, 1)
    ink_free_mask = ((darkest_neighbor - MIN_PETAL_TRANSMITTANCE) / INK_RAMP_WIDTH).clamp(0, 1)
    line_contrast = (apply_box_filter((gray - apply_box_filter(gray, 3)).abs(), 3) - MIN_LINE_CONTRAST).relu()
    evidence = (line_contrast / LINE_CONTRAST_SCALE + red_tint / RED_TINT_SCALE).clamp(max=1)
    evidence = apply_box_filter(ink_free_mask * evidence, NEIGHBORHOOD_SIZE)
    lightness = half_size.amax(1, keepdim=True)
    pale_mask = ((lightness - MIN_PETAL_TRANSMITTANCE) / LIGHTNESS_RAMP_WIDTH).clamp(0, 1)
    petal_mask = (EVIDENCE_GAIN * evidence - EVIDENCE_OFFSET).clamp(0, 1) * pale_mask
    return F.interpolate(petal_mask, size=transmittance.shape[2:], mode="bilinear")
