"""Synthetic scans: a painting in a random mount, with random marks and a label for every pixel."""

import io
import math
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image, ImageOps

from painting2photo.features.dinov2 import TOKEN_STRIDE
from painting2photo.regions.synthetic_marks import (
    INK_COLOR,
    SEAL_COLORS,
    draw_inscription,
    draw_seal,
    generate_smooth_noise,
)

LAYOUT_PROBABILITIES = {
    "unmounted": 0.3,
    "rectangle": 0.42,
    "album": 0.1,
    "folding_fan": 0.09,
    "round_fan": 0.09,
}
TOKEN_COUNT_RANGE = (256, 768)
MOUNT_COLORS = np.float32(
    [
        [0.98, 0.98, 0.97],
        [0.93, 0.91, 0.86],
        [0.93, 0.87, 0.76],
        [0.84, 0.79, 0.63],
        [0.82, 0.82, 0.78],
        [0.72, 0.66, 0.55],
        [0.62, 0.68, 0.68],
        [0.55, 0.43, 0.28],
        [0.25, 0.27, 0.33],
        [0.08, 0.08, 0.08],
    ]
)
MOUNT_COLOR_PROBABILITIES = [0.14, 0.18, 0.16, 0.14, 0.1, 0.08, 0.06, 0.06, 0.04, 0.04]
POSITION_TRIALS = 12
COLOPHON_PROBABILITY = 0.35
INSCRIPTION_LABEL, SEAL_LABEL = 1, 2
MAX_BACKGROUND_CONTRAST = {INSCRIPTION_LABEL: 0.13, SEAL_LABEL: 0.22}


@dataclass
class SyntheticScan:
    """An RGB `image` whose sides are multiples of TOKEN_STRIDE, and its (height, width) labels.

    `area_mask` is true on the painting. `mark_labels` holds 0, INSCRIPTION_LABEL or SEAL_LABEL.
    """

    image: Image.Image
    layout: str
    area_mask: np.ndarray
    mark_labels: np.ndarray


def create_synthetic_scan(
    painting: Image.Image, glyphs: list[np.ndarray], rng: np.random.Generator
) -> SyntheticScan:
    """Mount `painting` in a random layout, and add inscriptions and seals made of `glyphs`."""
    layout = str(rng.choice(list(LAYOUT_PROBABILITIES), p=list(LAYOUT_PROBABILITIES.values())))
    painting = ImageOps.crop(painting, round(min(painting.size) * rng.uniform(0.03, 0.1)))  # Its own mount.
    aspect_ratio = painting.width / painting.height * math.exp(rng.normal(0, 0.2))
    aspect_ratio = {"folding_fan": 2.0, "round_fan": 1.0, "album": 1.45}.get(layout, aspect_ratio)
    aspect_ratio = min(max(aspect_ratio * rng.uniform(0.9, 1.1), 1 / 3), 3)
    token_count = rng.uniform(*TOKEN_COUNT_RANGE)
    width, height = (TOKEN_STRIDE * round((token_count * aspect_ratio**power) ** 0.5) for power in (1, -1))

    area_mask = _draw_area_mask(layout, width, height, rng)
    x, y, area_width, area_height = cv2.boundingRect(area_mask)
    content = np.asarray(ImageOps.fit(painting, (area_width, area_height)), np.float32) / 255
    if rng.random() < 0.4:  # Aged paper or silk.
        content *= 1 - rng.uniform(0.05, 0.35) * np.float32([1, rng.uniform(1, 1.4), rng.uniform(1.1, 2)])
    pixels = _draw_mount(area_mask, layout, np.percentile(content[::4, ::4], 75, (0, 1)), glyphs, rng)
    window = np.s_[y : y + area_height, x : x + area_width]
    np.copyto(pixels[window], content, where=area_mask[window][..., None] > 0)
    mark_labels = _add_marks(pixels, area_mask > 0, glyphs, rng)
    return SyntheticScan(_simulate_capture(pixels, rng), layout, area_mask > 0, mark_labels)


def _draw_area_mask(layout: str, width: int, height: int, rng: np.random.Generator) -> np.ndarray:
    mask = np.zeros((height, width), np.uint8)
    y, x = np.indices(mask.shape)
    if layout == "unmounted":
        mask[:] = 1
    elif layout == "round_fan":
        extent, exponent = rng.uniform(0.75, 1.02), rng.uniform(2, 2.8)
        mask[abs(2 * x / width - 1) ** exponent + abs(2 * y / height - 1) ** exponent < extent**exponent] = 1
    elif layout == "folding_fan":
        half_angle, inner_ratio = rng.uniform(0.95, 1.3), rng.uniform(0.35, 0.5)
        unit_height = 1 - inner_ratio * math.cos(half_angle)
        radius = rng.uniform(0.8, 0.98) * min(width / 2 / math.sin(half_angle), height / unit_height)
        right, up = x - width / 2, (height - radius * unit_height) / 2 + radius - y
        distance = np.hypot(right, up) / radius
        mask[(distance < 1) & (distance > inner_ratio) & (abs(np.arctan2(right, up)) < half_angle)] = 1
    else:
        margins = np.tile(rng.uniform(0.02, 0.15, 2), 2) * rng.uniform(
            0.8, 1.2, 4
        )  # Left, top, right, bottom.
        if layout == "album":
            margins[rng.choice([0, 2])] += 0.45
        else:
            margins *= rng.random(4) > (0.6 if rng.random() < 0.35 else 0)
            margins[rng.integers(4)] += rng.uniform(0.05, 0.22) * (rng.random() < 0.5 or not margins.any())
        left, top, right, bottom = (margins * [width, height, width, height]).astype(int)
        mask[top : height - bottom, left : width - right] = 1
    return mask


def _draw_mount(
    area_mask: np.ndarray,
    layout: str,
    paper_color: np.ndarray,
    glyphs: list[np.ndarray],
    rng: np.random.Generator,
) -> np.ndarray:
    """Return float32 RGB in [0, 1]: a fabric, sometimes with an inner border, a facing leaf and a seam."""
    pixels = _draw_fabric(area_mask.shape, paper_color, glyphs, rng)
    panels = []
    if layout == "album":
        panels.append(area_mask[:, ::-1])
    if rng.random() < 0.3:
        panels.append(cv2.dilate(area_mask, np.ones(tuple(2 * rng.integers(2, 20, 2) + 1), np.uint8)))
    for panel in panels:
        np.copyto(pixels, _draw_fabric(panel.shape, paper_color, glyphs, rng), where=panel[..., None] > 0)
    if rng.random() < 0.4:
        pixels[cv2.dilate(area_mask, np.ones((3, 3), np.uint8)) > 0] *= rng.uniform(0.6, 1.1)
    return pixels


def _draw_fabric(
    shape: tuple[int, ...], paper_color: np.ndarray, glyphs: list[np.ndarray], rng: np.random.Generator
) -> np.ndarray:
    height, width = shape
    if rng.random() < 0.2:
        color = paper_color * (1 + rng.choice([-1, 1]) * rng.uniform(0.03, 0.15))
    else:
        color = rng.choice(MOUNT_COLORS, p=MOUNT_COLOR_PROBABILITIES)
    shading = np.ones(shape, np.float32)
    for period in 1, 6, 40, 200:
        shading += rng.uniform(0, 0.13) ** 2 * generate_smooth_noise(shape, period, rng)
    if rng.random() < 0.4:  # The weave of silk.
        threads = rng.standard_normal((height, 6) if rng.random() < 0.5 else (6, width), np.float32)
        shading += rng.uniform(0.004, 0.025) * cv2.resize(threads, (width, height))
    if rng.random() < 0.25:  # The repeated motif of a brocade.
        side = int(rng.integers(8, 36))
        motif = cv2.resize(glyphs[rng.integers(len(glyphs))], (side, side), interpolation=cv2.INTER_AREA)
        motif = cv2.GaussianBlur(motif + motif.T + motif[::-1, ::-1], (0, 0), 1)
        pattern = np.tile(motif, (height // side + 1, width // side + 1))[:height, :width]
        shading += rng.uniform(-0.12, 0.12) * pattern
    return (shading[..., None] * (color + rng.normal(0, 0.012, 3))).astype(np.float32)


def _add_marks(
    pixels: np.ndarray, area_mask: np.ndarray, glyphs: list[np.ndarray], rng: np.random.Generator
) -> np.ndarray:
    """Multiply marks into `pixels`, and return their labels."""
    labels: np.ndarray = np.zeros(area_mask.shape, np.uint8)
    height, width = area_mask.shape
    for surface, counts in (area_mask, [0, 1, 1, 2, 3, 4]), (~area_mask, [0, 0, 1]):
        for _ in range(rng.choice(counts)):
            glyph_side = 5 * 5 ** rng.random()
            column_count = min(int(rng.choice([1, 1, 2, 2, 3, 4, 6, 10, 18])), int(0.5 * width / glyph_side))
            row_count = int(rng.integers(3, max(min(int(0.5 * height / glyph_side), 18), 4)))
            opacity = draw_inscription(glyphs, column_count, row_count, glyph_side, rng)
            opacity *= rng.uniform(0.6, 1)
            _stamp_mark(pixels, labels, surface, opacity, INK_COLOR, INSCRIPTION_LABEL, rng)
    for margin in _list_margins(area_mask):
        glyph_side = 5 * 5 ** rng.random()
        row_count, column_count = (int(side / glyph_side / 1.35) for side in pixels[margin].shape[:2])
        if min(row_count, column_count) >= 2 and rng.random() < COLOPHON_PROBABILITY:
            opacity = draw_inscription(glyphs, column_count, row_count, glyph_side, rng) * rng.uniform(0.6, 1)
            opacity = opacity[: pixels[margin].shape[0] - 2, : pixels[margin].shape[1] - 2]
            _stamp_mark(pixels, labels, ~area_mask, opacity, INK_COLOR, INSCRIPTION_LABEL, rng)
    for _ in range(rng.choice([0, 1, 2, 3, 5, 8])):
        opacity = draw_seal(glyphs, 7 * 6 ** rng.random(), rng) * rng.uniform(0.5, 1)
        surface = area_mask if rng.random() < 0.7 else np.ones_like(area_mask)
        _stamp_mark(pixels, labels, surface, opacity, rng.choice(SEAL_COLORS), SEAL_LABEL, rng)
    return labels


def _list_margins(area_mask: np.ndarray) -> list[tuple[slice, slice]]:
    """Return the windows above, below, left and right of the painting."""
    x, y, width, height = cv2.boundingRect(area_mask.astype(np.uint8))
    return [np.s_[:y, :], np.s_[y + height :, :], np.s_[:, :x], np.s_[:, x + width :]]


def _stamp_mark(
    pixels: np.ndarray,
    labels: np.ndarray,
    surface: np.ndarray,
    opacity: np.ndarray,
    color: np.ndarray,
    label: int,
    rng: np.random.Generator,
) -> None:
    """Put a mark on the emptiest of some random positions on `surface`. Omit it if none is empty enough."""
    height, width = opacity.shape
    is_blocked = (~surface | (labels > 0)).astype(np.uint8)
    blocked = cv2.dilate(is_blocked, np.ones((height, width), np.uint8), anchor=(0, 0), borderValue=1)
    positions = np.argwhere(blocked == 0)
    if not len(positions):
        return
    trial_count = POSITION_TRIALS if label == INSCRIPTION_LABEL else POSITION_TRIALS // 4
    windows = [np.s_[y : y + height, x : x + width] for y, x in rng.choice(positions, trial_count)]
    window = min(windows, key=lambda window: pixels[window][..., 1].std())
    background = pixels[window][..., 1]
    if background.mean() < 0.25 or background.std() > MAX_BACKGROUND_CONTRAST[label] * background.mean():
        return
    pixels[window] *= 1 - opacity[..., None] * (1 - color)
    footprint: np.ndarray = np.pad((opacity > 0.1).astype(np.uint8), TOKEN_STRIDE)
    footprint = cv2.morphologyEx(footprint, cv2.MORPH_CLOSE, np.ones((13, 13), np.uint8))
    labels[window] = label * footprint[TOKEN_STRIDE:-TOKEN_STRIDE, TOKEN_STRIDE:-TOKEN_STRIDE]


def _simulate_capture(pixels: np.ndarray, rng: np.random.Generator) -> Image.Image:
    """Blur and compress the whole scan, so that sharpness does not reveal the synthetic parts."""
    pixels = cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.2, 0.6))
    file = io.BytesIO()
    image = Image.fromarray((pixels.clip(0, 1) * 255).round().astype(np.uint8))
    image.save(file, "JPEG", quality=int(rng.integers(75, 99)))
    return Image.open(file).convert("RGB")
