"""Styles: an image of sand, and its color ramp from thick sand to bare glass."""

from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np

from painting2photo.errors import require
from painting2photo.io.reader import read_image
from painting2photo.sand.image_ops import (
    FloatMap,
    blend_values,
    blur_image,
    convert_to_gray,
    convert_to_uint8,
    generate_value_noise,
    normalize_range,
)

BUILTIN_STYLES = {  # The lamp's color, and the sand's absorption coefficients for red, green and blue.
    "amber": ((255, 232, 170), (1.9, 3.3, 5.6)),
    "sepia": ((248, 240, 222), (2.7, 3.2, 4.0)),
    "moonlight": ((214, 236, 255), (4.4, 3.3, 2.0)),
}
RAMP_KNOT_COUNT = 16
MAX_STYLE_SIDE = 1480
SAMPLE_SHAPE = (400, 600)
SAMPLE_STROKES = (  # Width, count, length, and whether the stroke adds sand.
    (26, 5, 420, False),
    (5, 14, 300, True),
    (7, 14, 240, False),
    (2, 26, 120, True),
)
SAMPLE_PATH_POINT_COUNT = 48


@dataclass(frozen=True)
class Style:
    """A style image and its color statistics."""

    image: np.ndarray
    """uint8 RGB."""
    ramp: np.ndarray
    """uint8 colors of shape (256, 3), evenly spaced in luma from the darkest to the lightest."""
    quantiles: np.ndarray
    """256 quantiles of the image's lightness: its position on the ramp, from 0 to 1."""

    def apply_ramp(self, lightness: FloatMap) -> np.ndarray:
        """Convert a lightness map to uint8 RGB."""
        return cv2.applyColorMap(convert_to_uint8(lightness), self.ramp[:, None])


def load_style(name: str) -> Style:
    """Load a key of `BUILTIN_STYLES`, or an image file."""
    if name in BUILTIN_STYLES:
        return _create_builtin_style(name)
    path = Path(name)
    require(path.is_file(), f"style={name} is neither an image file nor one of {', '.join(BUILTIN_STYLES)}")
    image = read_image(path, at_least=MAX_STYLE_SIDE)
    image.thumbnail((MAX_STYLE_SIDE, MAX_STYLE_SIDE))
    return _create_style(np.asarray(image))


def _create_style(image: np.ndarray) -> Style:
    stride = max(int((image.size / 100_000) ** 0.5), 1)
    samples = np.ascontiguousarray(image[::stride, ::stride])
    luma, colors = convert_to_gray(samples).ravel(), samples.reshape(-1, 3)
    low, high = np.quantile(luma, [0.005, 0.995])
    lightness = normalize_range(luma, low, max(high, low + 1e-3))
    bin_indices = np.rint(lightness * (RAMP_KNOT_COUNT - 1))
    bin_masks = [bin_indices == index for index in np.unique(bin_indices)]
    knot_positions = [lightness[mask].mean() for mask in bin_masks]
    knot_colors = np.array([colors[mask].mean(0) for mask in bin_masks])
    positions = np.linspace(0, 1, 256)
    ramp = np.stack([np.interp(positions, knot_positions, channel) for channel in knot_colors.T], 1)
    return Style(image, ramp.round().astype(np.uint8), np.quantile(lightness, positions))


@cache
def _create_builtin_style(name: str) -> Style:
    lamp_color, absorption = np.array(BUILTIN_STYLES[name], np.float32)
    transmittance = np.exp(-_generate_sample_thickness()[..., None] * absorption)
    return _create_style((lamp_color * transmittance).astype(np.uint8))


@cache
def _generate_sample_thickness() -> FloatMap:
    """Return the sand thickness of the built-in style images: random strokes on an uneven layer."""
    rng = np.random.default_rng(3)
    thickness = 0.24 + 0.15 * generate_value_noise(rng, SAMPLE_SHAPE, 3, 3)
    thickness += 0.04 * generate_value_noise(rng, SAMPLE_SHAPE, 40, 6)
    for width, count, length, adds_sand in SAMPLE_STROKES:
        coverage = blur_image(_draw_random_curves(rng, width, count, length), 0.7 + width / 14)
        if adds_sand:
            thickness = thickness + 0.5 * coverage + 0.3 * blur_image(coverage, 4)
        else:  # The displaced sand forms a ridge on each side.
            thickness = blend_values(thickness + 0.9 * blur_image(coverage, 2 + width / 4), 0.02, coverage)
    thickness = thickness.clip(0.01, 1.1)
    noise = blur_image(rng.standard_normal(SAMPLE_SHAPE, np.float32), 0.6)
    return (thickness + 0.07 * np.sqrt(thickness) * noise).clip(0)


def _draw_random_curves(rng: np.random.Generator, width: int, count: int, length: int) -> FloatMap:
    coverage = np.zeros(SAMPLE_SHAPE, np.uint8)
    progress = np.linspace(0, 1, SAMPLE_PATH_POINT_COUNT)
    for _ in range(count):
        heading = rng.uniform(0, 6.3) + rng.normal(0, 1.2) * progress
        heading += 0.5 * np.sin(rng.uniform(2, 7) * progress)
        offsets = np.cumsum([np.cos(heading), np.sin(heading)], 1).T * length / SAMPLE_PATH_POINT_COUNT
        points = (rng.uniform((0, 0), SAMPLE_SHAPE[::-1]) + offsets).astype(int).tolist()
        for (start, end), taper in zip(pairwise(points), np.sin(np.pi * progress), strict=False):
            cv2.line(coverage, start, end, 255, max(round(width * taper**0.6), 1), cv2.LINE_AA)
    return coverage / np.float32(255)
