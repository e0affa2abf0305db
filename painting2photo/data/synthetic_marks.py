"""Synthetic inscriptions and seals. Their glyphs are random strokes, so no font is needed."""

from functools import cache

import numpy as np
import torch
from PIL import Image, ImageDraw
from torch import Tensor, nn
from torch.nn import functional as F

STAMP_COUNT, STAMP_SIDE = 96, 160
SUPERSAMPLING = 3
RANDOM_COUNT = 24
"""The uniform random numbers that `SyntheticMarks` reads for each image."""
INK_COLOR, SEAL_COLOR = (0.12, 0.11, 0.11), (0.85, 0.22, 0.18)


class SyntheticMarks(nn.Module):
    """Multiplies one inscription and two seals into images, each with the given `probability`."""

    inscriptions: Tensor
    seals: Tensor
    colors: Tensor

    def __init__(self, probability: float) -> None:
        super().__init__()
        self.probability = probability
        for name, stamps in zip(("inscriptions", "seals"), _draw_stamps(), strict=True):
            self.register_buffer(name, torch.from_numpy(stamps)[:, None] / 255, persistent=False)
        self.register_buffer(
            "colors", torch.tensor([INK_COLOR, SEAL_COLOR])[..., None, None], persistent=False
        )

    def forward(self, images: Tensor, random_values: Tensor) -> Tensor:
        """Return `images`, in [-1, 1], with marks. `random_values` is (batch, 24 or more), in [0, 1)."""
        # Painters write on empty areas. Elsewhere marks are omitted, so that twigs are not taken for them.
        gray = F.avg_pool2d(images.detach().mean(1, keepdim=True), 2)
        contrast = F.avg_pool2d((gray - F.avg_pool2d(gray, 3, 1, 1, count_include_pad=False)).abs(), 8)
        emptiness = F.interpolate((2 - contrast / 0.025).clamp(0, 1), images.shape[2:], mode="bilinear")
        text, first_seal, second_seal = random_values[:, :RANDOM_COUNT].chunk(3, 1)
        ink = emptiness * self._place_stamps(self.inscriptions, text, (110, 220), images)
        seal = emptiness * torch.maximum(
            self._place_stamps(self.seals, first_seal, (7, 18), images),
            self._place_stamps(self.seals, second_seal, (10, 36), images),
        )
        transmittance = (1 - ink * (1 - self.colors[0])) * (1 - seal * (1 - self.colors[1]))
        return (images + 1) * transmittance - 1

    def _place_stamps(
        self, stamps: Tensor, random_values: Tensor, sides: tuple[int, int], images: Tensor
    ) -> Tensor:
        """Return the opacity of one stamp for each image, with a side in the range `sides`, in pixels."""
        presence, choice, size, center_x, center_y, strength, aspect, _ = random_values[
            ..., None, None
        ].unbind(1)
        chosen = stamps[(choice.flatten() * len(stamps)).long()]
        height, width = images.shape[2:]
        radius = sides[0] * (sides[1] / sides[0]) ** size / 2
        x = (torch.arange(width, device=images.device) - center_x * width) / (radius * (0.85 + 0.3 * aspect))
        y = (torch.arange(height, device=images.device)[:, None] - center_y * height) / radius
        opacity = F.grid_sample(chosen, torch.stack(torch.broadcast_tensors(x, y), 3), align_corners=False)
        return opacity * ((presence < self.probability) * (0.6 + 0.4 * strength))[:, None]


@cache
def _draw_stamps() -> tuple[np.ndarray, np.ndarray]:
    """Return the opacities of the inscriptions and of the seals, each as (STAMP_COUNT, side, side) bytes."""
    rng = np.random.default_rng(0)
    inscriptions = np.stack([np.asarray(_draw_inscription(rng)) for _ in range(STAMP_COUNT)])
    return inscriptions, np.stack([np.asarray(_draw_seal(rng)) for _ in range(STAMP_COUNT)])


def _draw_glyph(
    draw: ImageDraw.ImageDraw,
    rng: np.random.Generator,
    corner: np.ndarray,
    side: float,
    cursive: float,
    weight: float,
    fill: int = 255,
) -> None:
    """Draw horizontal, vertical and falling strokes; `cursive`, from 0 to 1, bends and tilts them."""
    for _ in range(rng.integers(4, 10)):
        angle = rng.choice([-0.1, -0.1, 1.57, 1.57, 0.9, 2.2]) + rng.normal(0, 0.03 + 0.3 * cursive)
        half_length = rng.uniform(0.12, 0.45) * np.array([np.cos(angle), np.sin(angle)])
        center = 0.5 + rng.uniform(-1, 1, 2) * (0.45 - np.abs(half_length))
        points = np.stack(
            [center - half_length, center + rng.normal(0, 0.1 * cursive, 2), center + half_length]
        )
        width = max(round(side * weight * rng.uniform(0.6, 1.4)), 1)
        draw.line((corner + side * points).flatten().tolist(), fill, width, "curve")


def _draw_inscription(rng: np.random.Generator) -> Image.Image:
    """Return columns of glyphs with a common top edge and unequal lengths."""
    side = STAMP_SIDE * SUPERSAMPLING
    stamp = Image.new("L", (side, side))
    draw = ImageDraw.Draw(stamp)
    glyph_side = side / (9 * 3.3 ** rng.random())
    row_pitch, column_pitch = glyph_side * rng.uniform(1.0, 1.25), glyph_side * rng.uniform(1.1, 1.6)
    column_count = min(int(rng.choice([1, 1, 2, 2, 3, 4, 6, 9])), int(side / column_pitch))
    row_count = int(side / row_pitch * rng.uniform(0.3, 0.85))
    cursive, weight = rng.random(), rng.uniform(0.06, 0.13)
    top_left = (side - np.array([column_count * column_pitch, row_count * row_pitch])) / 2
    for column in range(column_count):
        for row in range(row_count if rng.random() < 0.6 else rng.integers(1, row_count + 1)):
            corner = top_left + np.array([column * column_pitch, row * row_pitch])
            _draw_glyph(draw, rng, corner, glyph_side * (1 - 0.3 * cursive * rng.random()), cursive, weight)
    return stamp.reduce(SUPERSAMPLING)


def _draw_seal(rng: np.random.Generator) -> Image.Image:
    """Return four glyphs in a frame, in relief or in intaglio."""
    side = 96
    stamp = Image.new("L", (side, side))
    draw = ImageDraw.Draw(stamp)
    intaglio = rng.random() < 0.5
    draw.rounded_rectangle((4, 4, side - 4, side - 4), int(rng.choice([2, 6, 40])), 255 * intaglio, 255, 7)
    for corner in np.array([(10, 10), (10, 48), (48, 10), (48, 48)]):
        _draw_glyph(draw, rng, corner, 38, 0.1, 0.12, 0 if intaglio else 255)
    return stamp.reduce(4)
