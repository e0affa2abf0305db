"""An input transform that adds inscriptions, seals and ageing to the paintings that a generator receives."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from painting2photo.data.synthetic_marks import RANDOM_COUNT, SyntheticMarks

SILK_ABSORPTION = (0.36, 0.48, 0.70)
"""The fraction of red, green and blue that the oldest silk absorbs."""
GRAIN_PERIOD = 251
DESATURATION_PROBABILITY = 0.25


class PaintingCorruption(nn.Module):
    """Adds inscriptions and seals, then fading, browning, blur and silk grain.

    Args:
        marks: The probability of an inscription, and of each of two seals.
        ageing: The probability of fading and browning, and independently of blur and of grain.
    """

    absorption: Tensor
    grain: Tensor

    def __init__(self, marks: float, ageing: float) -> None:
        super().__init__()
        self.marks, self.ageing = SyntheticMarks(marks), ageing
        self.register_buffer("absorption", torch.tensor(SILK_ABSORPTION).view(3, 1, 1), persistent=False)
        self.register_buffer("grain", _generate_grain(), persistent=False)

    def forward(self, images: Tensor, random_values: Tensor) -> Tensor:
        """`images` are in [-1, 1]; `random_values` is (batch, 40 or more), uniform in [0, 1)."""
        marked = self.marks(images.float(), random_values)
        color_random, texture_random = random_values[:, RANDOM_COUNT : RANDOM_COUNT + 16, None, None].split(
            [9, 7], 1
        )
        intensities = self._age_colors(marked / 2 + 0.5, color_random)
        return (2 * self._degrade_texture(intensities, texture_random) - 1).clamp(-1, 1)

    def _age_colors(self, intensities: Tensor, random_values: Tensor) -> Tensor:
        presence, age, fading, desaturation, darkness = random_values[:, :5].split(1, 1)
        tint = random_values[:, 5:8] - 0.5
        mean = intensities.detach().mean((2, 3), keepdim=True)
        # A painting that is already dark changes least.
        amount = (presence < self.ageing) * ((mean.mean(1, keepdim=True) - 0.3) / 0.3).clamp(0, 1)
        gray = intensities.mean(1, keepdim=True)
        intensities = torch.lerp(
            intensities, gray, amount * (1 - desaturation / DESATURATION_PROBABILITY).relu()
        )
        intensities = torch.lerp(intensities, mean, 0.5 * amount * fading)
        return intensities * (1 - amount * age * (self.absorption + 0.3 * (darkness - 0.5) + 0.1 * tint))

    def _degrade_texture(self, intensities: Tensor, random_values: Tensor) -> Tensor:
        blur_presence, blur, grain_presence, strength, row, column, _ = random_values.split(1, 1)
        blurred = F.avg_pool2d(intensities, 3, 1, 1, count_include_pad=False)
        intensities = torch.lerp(intensities, blurred, (blur_presence < self.ageing) * 0.8 * blur)
        height, width = intensities.shape[2:]
        rows = torch.arange(height, device=intensities.device)[:, None] + (row * GRAIN_PERIOD).long()
        columns = torch.arange(width, device=intensities.device) + (column * GRAIN_PERIOD).long()
        grain = self.grain[rows % GRAIN_PERIOD, columns % GRAIN_PERIOD]
        # The constant part prevents the reverse generator from hiding a photo in faint patterns.
        return intensities * (1 + grain * (0.006 + 0.04 * (grain_presence < self.ageing) * strength))


def _generate_grain() -> Tensor:
    """Return periodic noise of unit variance: white noise, threads in both directions, and stains."""
    white = torch.randn(4, GRAIN_PERIOD, GRAIN_PERIOD, generator=torch.Generator().manual_seed(0))
    frequency = 2 * math.pi * torch.fft.fftfreq(GRAIN_PERIOD)
    grain = torch.zeros(GRAIN_PERIOD, GRAIN_PERIOD)
    for noise, (sigma_y, sigma_x) in zip(white, [(0, 0), (0, 5), (5, 0), (6, 6)], strict=True):
        response = torch.exp(-((sigma_y * frequency[:, None]) ** 2 + (sigma_x * frequency) ** 2) / 2)
        component = torch.fft.ifft2(torch.fft.fft2(noise) * response).real
        grain += component / component.std() * (0.5 if sigma_x or sigma_y else 1)
    return grain / grain.std()
