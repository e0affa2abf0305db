"""Smooth noise that is a deterministic function of an image's color statistics."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from painting2photo.networks.color_statistics import STATISTICS_CHANNELS

NOISE_CHANNELS = 8
WAVES_PER_CHANNEL = 12
WAVE_COUNT = NOISE_CHANNELS * WAVES_PER_CHANNEL
# In radians per pixel: the wavelengths increase with the channel, from 31 to 314 pixels.
MAX_FREQUENCY = 0.2
MIN_FREQUENCY_RATIO = 0.1
GOLDEN_ANGLE = 2.39996
PHASE_GAIN = 12

# The weights of the noise channels in the tints.
LARGE_WEIGHT = 0.6
MEDIUM_WEIGHT = 0.5
SMALL_WEIGHT = 0.3
HIGHLIGHT_WEIGHT = 0.3
RED_WEIGHT = 0.2
BLUE_WEIGHT = 0.22
MAX_LIGHTNESS = 1.6


def generate_sinusoidal_noise(
    color_statistics: Tensor, origin: tuple[int, int], shape: Sequence[int], stride: int
) -> Tensor:
    """Return (batch, NOISE_CHANNELS, *shape) noise of unit variance, as a sum of plane waves.

    It lets a generator fill blank paper with clouds or blurred leaves that do not repeat. The phases depend
    on the color statistics, so the tiles of one image share a noise field and other images differ.

    Args:
        color_statistics: The result of `compute_color_statistics`.
        origin: The row and column of the first sample, in image pixels.
        shape: The height and width of the result.
        stride: The distance between samples, in image pixels.
    """
    device = color_statistics.device
    wave_index = torch.arange(WAVE_COUNT, device=device, dtype=torch.float32).view(-1, 1, 1)
    frequency = MAX_FREQUENCY * MIN_FREQUENCY_RATIO ** (wave_index / WAVE_COUNT)
    angle = GOLDEN_ANGLE * wave_index
    y = origin[0] + stride * torch.arange(shape[0], device=device)
    x = origin[1] + stride * torch.arange(shape[1], device=device)
    statistic_number = torch.arange(1, STATISTICS_CHANNELS + 1, device=device).view(-1, 1, 1)
    projection = torch.sin((wave_index.view(1, -1, 1, 1, 1) + 1) * statistic_number)
    phase = PHASE_GAIN * (color_statistics[:, None] * projection).sum(2)
    waves = torch.sin(frequency * (angle.sin() * y[:, None] + angle.cos() * x) + phase)
    return waves.unflatten(1, (NOISE_CHANNELS, WAVES_PER_CHANNEL)).sum(2) * (2 / WAVES_PER_CHANNEL) ** 0.5


def convert_noise_to_tints(noise: Tensor, scale_factor: float) -> Tensor:
    """Return RGB offsets around 0 that resemble defocused foliage, upsampled by `scale_factor`."""
    _, highlight, _, small, blue, medium, red, large = noise.chunk(NOISE_CHANNELS, 1)
    lightness = (
        LARGE_WEIGHT * large
        + MEDIUM_WEIGHT * medium
        + SMALL_WEIGHT * small
        + HIGHLIGHT_WEIGHT * (highlight + small - 1).relu()
    )
    lightness = MAX_LIGHTNESS * (lightness / MAX_LIGHTNESS).tanh()
    tints = torch.cat([lightness + RED_WEIGHT * red, lightness, lightness + BLUE_WEIGHT * blue], 1)
    tints = F.interpolate(tints, scale_factor=2.0, mode="bicubic")
    return F.interpolate(tints, scale_factor=scale_factor / 2, mode="bilinear")
