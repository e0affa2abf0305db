"""Simulated ageing of the paintings that a generator receives. The loss terms see the unchanged images."""

import numpy as np
import torch
from torch import Tensor

MAX_ABSORPTION = np.array([0.25, 0.38, 0.62])
"""The fraction of red, green and blue light that the oldest silk absorbs."""
TINT_STD = 0.03
MAX_BRIGHTNESS_CHANGE = 0.15
MAX_FADING = 0.55
DARK_PAPER_LEVEL = -0.1
"""Paper of this mean value or less, in [-1, 1], is not aged further."""
PAPER_LEVEL_RANGE = 0.7
"""Paper that is this much lighter than DARK_PAPER_LEVEL is aged in full."""


def draw_ageing(rng: np.random.Generator, probability: float) -> np.ndarray:
    """Return a gain for each RGB channel and a fading fraction: the identity, but with `probability`."""
    age, fading = rng.random(2) * (rng.random() < probability)
    tint = rng.normal(0, TINT_STD, 3)
    brightness_change = rng.uniform(-MAX_BRIGHTNESS_CHANGE, MAX_BRIGHTNESS_CHANGE)
    gain = 1 - age * (MAX_ABSORPTION + tint + brightness_change)
    return np.array([*gain, MAX_FADING * fading], np.float32)


def apply_ageing(images: Tensor, color_statistics: Tensor, parameters: Tensor) -> tuple[Tensor, Tensor]:
    """Darken, tint and fade `images`. The change is linear, so their statistics follow exactly.

    Args:
        images: (batch, 3, height, width) in [-1, 1].
        color_statistics: (batch, 9, 1, 1), from `compute_color_statistics`.
        parameters: (batch, 4), from `draw_ageing`.

    Returns:
        The aged images and their color statistics.
    """
    gain, fading = parameters[..., None, None].split([3, 1], 1)
    mean, std, paper_color = color_statistics.chunk(3, 1)
    strength = ((paper_color.mean(1, keepdim=True) - DARK_PAPER_LEVEL) / PAPER_LEVEL_RANGE).clamp(0, 1)
    gain = 1 - (1 - gain) * strength
    fading = fading * strength

    def age_colors(colors: Tensor) -> Tensor:
        return (torch.lerp(colors, paper_color, fading) + 1) * gain - 1

    aged_statistics = torch.cat([age_colors(mean), std * (1 - fading) * gain, age_colors(paper_color)], 1)
    return age_colors(images), aged_statistics
