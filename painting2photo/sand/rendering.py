"""Render a stroke plan at any size: sand thickness, then single grains, then transmitted light."""

from collections.abc import Iterator
from functools import lru_cache

import cv2
import numpy as np
from PIL import Image

from painting2photo.config.sand import ProgressCallback
from painting2photo.sand.image_ops import FloatMap, blur_image
from painting2photo.sand.strokes.stroke import StrokePlan, Window
from painting2photo.sand.styles import Style

TILE_SIDE = 384
"""Tiles bound the memory, and keep the work in the CPU cache."""
GRAIN_DIAMETER_MM = 0.35
DEFAULT_LONG_SIDE_MM = 297
"""The physical size assumed without `dpi`: that of A4."""
MM_PER_INCH = 25.4
MAX_GRAIN_PIXELS = 20
NOISE_SIDE = 896
"""The period of the grain pattern, in pixels."""
CLUMP_WEIGHT = 0.22
TABLE_SIDE = 256
MAX_THICKNESS = 5.0
MAX_GRAIN_COUNT = 400
VIGNETTE_STRENGTH = 0.07


def compute_grain_fraction(size: tuple[int, int], dpi: float | None) -> float:
    """Return the diameter of a grain, as a fraction of the long side of an image of `size` pixels."""
    long_side_mm = max(size) / dpi * MM_PER_INCH if dpi else DEFAULT_LONG_SIDE_MM
    return GRAIN_DIAMETER_MM / long_side_mm


class SandShader:
    """Converts thickness to RGB. Pixels are independent, so any window can be shaded alone.

    Args:
        size: Width and height of the whole image.
        grain: The strength of the grain; 0 gives smooth sand.
        grain_fraction: See `compute_grain_fraction`.
    """

    def __init__(
        self, size: tuple[int, int], style: Style, grain: float, grain_fraction: float, seed: int
    ) -> None:
        self.size, self.style = size, style
        self.noise, self.table = _create_grain_model(
            min(grain_fraction * max(size), MAX_GRAIN_PIXELS), grain, seed
        )
        self.lamp_x, self.lamp_y = (
            1 - VIGNETTE_STRENGTH * np.linspace(-1, 1, side, dtype=np.float32) ** 2 for side in size
        )

    def shade_window(self, thickness: FloatMap, window: Window) -> np.ndarray:
        """Return uint8 RGB for `thickness`, which is the part `window` of the whole image."""
        rows, columns = (np.arange(part.start, part.stop) % NOISE_SIDE for part in window)
        table_columns = self.noise[rows].take(columns, 1)
        table_rows = np.sqrt(thickness.clip(0, MAX_THICKNESS) * ((TABLE_SIDE - 1) ** 2 / MAX_THICKNESS))
        lightness = cv2.remap(
            self.table, table_columns, table_rows, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
        )
        return self.style.apply_ramp(lightness * self.lamp_y[window[0], None] * self.lamp_x[window[1]])


def split_into_tiles(window: Window) -> Iterator[Window]:
    """Yield windows of at most `TILE_SIDE` that cover `window`."""
    rows, columns = window
    for top in range(rows.start, rows.stop, TILE_SIDE):
        for left in range(columns.start, columns.stop, TILE_SIDE):
            yield (
                slice(top, min(top + TILE_SIDE, rows.stop)),
                slice(left, min(left + TILE_SIDE, columns.stop)),
            )


def render_plan(plan: StrokePlan, shader: SandShader, report: ProgressCallback) -> Image.Image:
    """Draw every stroke at `shader.size`."""
    width, height = shader.size
    zoom = plan.get_zoom(shader.size)
    left, top, right, bottom = np.reshape([stroke.bounds for stroke in plan.strokes], (-1, 4)).T * zoom
    image = Image.new("RGB", shader.size)
    for tile in split_into_tiles((slice(0, height), slice(0, width))):
        rows, columns = tile
        thickness = np.zeros((rows.stop - rows.start, columns.stop - columns.start), np.float32)
        overlaps = (
            (left < columns.stop) & (right >= columns.start) & (top < rows.stop) & (bottom >= rows.start)
        )
        for index in np.flatnonzero(overlaps):
            stroke = plan.strokes[index]
            if window := stroke.get_window(zoom, tile):
                local_rows = slice(window[0].start - rows.start, window[0].stop - rows.start)
                local_columns = slice(window[1].start - columns.start, window[1].stop - columns.start)
                stroke.apply_footprint(
                    thickness[local_rows, local_columns], stroke.rasterize_footprint(zoom, window)
                )
        image.paste(Image.fromarray(shader.shade_window(thickness, tile)), (columns.start, rows.start))
        report(thickness.size / (width * height), None)
    return image


@lru_cache(4)
def _create_grain_model(diameter: float, grain: float, seed: int) -> tuple[FloatMap, FloatMap]:
    """Return a noise pattern, and the table that maps (square root of thickness, noise) to lightness.

    The number of grains over a pixel is Poisson distributed, and the noise selects its quantile.
    """
    noise = _generate_grain_noise(diameter, np.random.default_rng((seed, 3)))
    counts = np.bincount(noise[::2, ::2].round().astype(int).ravel(), minlength=TABLE_SIDE)
    quantiles = ((counts.cumsum() - counts / 2) / counts.sum()).clip(1e-5, 1 - 1e-5)

    thickness = (np.linspace(0, 1, TABLE_SIDE) ** 2 * MAX_THICKNESS)[:, None] + 1e-9
    # Packed grains are spread more evenly than isolated ones, and a pixel averages all that it covers.
    grain_thickness = (0.035 + 0.42 * np.exp(-thickness / 0.13)) * np.clip(diameter / 2, 0.4, 1.5)
    rates, outcomes = thickness / grain_thickness, np.arange(MAX_GRAIN_COUNT)
    log_factorials = np.log(outcomes.clip(1)).cumsum()
    distributions = np.exp(outcomes * np.log(rates) - rates - log_factorials).cumsum(1)
    grain_counts = np.array([np.searchsorted(row, quantiles) for row in distributions])
    sampled = thickness + 0.85 * grain * (grain_counts * grain_thickness - thickness)
    return noise, np.exp(-sampled.clip(0)).astype(np.float32)


def _generate_grain_noise(diameter: float, rng: np.random.Generator) -> FloatMap:
    """Return noise from 0 to `TABLE_SIDE` - 1, whose peaks are discs of `diameter` pixels."""
    shape = NOISE_SIDE, NOISE_SIDE
    noise: FloatMap = rng.random(shape, np.float32)
    if (side := round(diameter)) > 1:
        y, x = np.mgrid[:side, :side] - (side - 1) / 2
        disc = (np.hypot(x, y) <= side / 2 - 0.1 * (side > 2)).astype(np.uint8)
        noise = cv2.dilate(noise, disc, borderType=cv2.BORDER_REFLECT) ** int(disc.sum())
    noise = blur_image(noise, 0.35 + 0.08 * diameter)
    clumps = blur_image(rng.random(shape, np.float32), 2.2 * max(diameter, 0.8))
    noise += clumps * (CLUMP_WEIGHT * noise.std() / clumps.std())
    return cv2.normalize(noise, noise, 0, TABLE_SIDE - 1, cv2.NORM_MINMAX)
