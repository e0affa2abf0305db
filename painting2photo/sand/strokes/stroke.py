"""A stroke as a vector shape, and its effect on a thickness map of any resolution."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from painting2photo.sand.image_ops import FloatMap
from painting2photo.sand.strokes.brushes import S_EXTENT, TEXTURE_SHAPE, V_EXTENT, Tool, create_footprint

MIN_EDGE_PIXELS = 1.0
"""Edges are at least this wide, for antialiasing."""
MIN_EDGE_RADII = 1 / 16
SLUMP_WIDTH = 0.7
"""Sand holds no edge narrower than this, in working pixels."""
SCATTER_SAMPLES_PER_RADIUS = 8
GROWTH_FRONT_WIDTH = 0.15
"""The length, in units of s, over which a partly drawn stroke fades out."""

type Window = tuple[slice, slice]
"""Rows and columns of an image."""


@dataclass(slots=True)
class Stroke:
    """A tool moved along a cubic curve. Lengths are in pixels of the working image.

    The path is center + s x half_length x direction + offset(s) x normal, for s from -1 to 1.
    """

    tool: Tool
    variant: int
    center: tuple[float, float]
    direction: tuple[float, float]
    """A unit vector (x, y). The normal is (-y, x)."""
    half_length: float
    offset: tuple[float, float, float, float]
    """Polynomial coefficients in s, in increasing order."""
    radius: float
    bounds: tuple[float, float, float, float]
    """Left, top, right and bottom of the footprint."""
    amount: float = 1.0
    """The thickness added by a pouring tool, or the fraction removed by a carving tool."""

    def get_window(self, zoom: float, region: Window) -> Window | None:
        """Return the part of `region` that the stroke can change, with `zoom` pixels per working pixel."""
        left, top, right, bottom = self.bounds
        rows = slice(max(int(top * zoom), region[0].start), min(int(bottom * zoom) + 1, region[0].stop))
        columns = slice(max(int(left * zoom), region[1].start), min(int(right * zoom) + 1, region[1].stop))
        return (rows, columns) if rows.start < rows.stop and columns.start < columns.stop else None

    def rasterize_footprint(self, zoom: float, window: Window, progress: float = 1.0) -> FloatMap:
        """Sample the footprint in `window`. With `progress` below 1, only that fraction of the path."""
        stride = int(self.radius * zoom / SCATTER_SAMPLES_PER_RADIUS) if self.tool is Tool.SCATTER else 1
        if stride < 2:
            return self._sample_texture(zoom, window, progress)
        # A scattered band has no sharp edge. The coarse grid is fixed to the image, so tiles agree.
        rows, columns = (slice(part.start // stride - 1, part.stop // stride + 2) for part in window)
        coarse = self._sample_texture(zoom / stride, (rows, columns), progress)
        footprint = cv2.resize(coarse, None, fx=stride, fy=stride)
        top, left = rows.start * stride, columns.start * stride
        return footprint[
            window[0].start - top : window[0].stop - top, window[1].start - left : window[1].stop - left
        ]

    def _sample_texture(self, zoom: float, window: Window, progress: float) -> FloatMap:
        rows, columns = window
        x = np.arange(columns.start, columns.stop, dtype=np.float32) - (self.center[0] * zoom - 0.5)
        y = np.arange(rows.start, rows.stop, dtype=np.float32)[:, None] - (self.center[1] * zoom - 0.5)
        cos, sin = self.direction
        s_per_pixel = 1 / (self.half_length * zoom)
        s = x * (cos * s_per_pixel) + y * (sin * s_per_pixel)

        center_row, center_column = (TEXTURE_SHAPE[0] - 1) / 2, (TEXTURE_SHAPE[1] - 1) / 2
        rows_per_unit = center_row / (V_EXTENT * self.radius)
        constant, linear, quadratic, cubic = [value * rows_per_unit for value in self.offset]
        texture_rows = x * (-sin * rows_per_unit / zoom) + (
            y * (cos * rows_per_unit / zoom) + (center_row - constant)
        )
        texture_rows -= ((cubic * s + quadratic) * s + linear) * s
        texture_columns = s * (center_column / S_EXTENT) + center_column

        edge_width = max(max(MIN_EDGE_PIXELS / zoom, SLUMP_WIDTH) / self.radius, MIN_EDGE_RADII)
        texture = create_footprint(self.tool, self.variant, 2.0 ** round(math.log2(edge_width)))
        footprint: FloatMap = cv2.remap(texture, texture_columns, texture_rows, cv2.INTER_LINEAR)
        if progress < 1:
            front = (2 * progress - 1) * S_EXTENT
            footprint *= ((front - s) / GROWTH_FRONT_WIDTH).clip(0, 1)
        return footprint

    def apply_footprint(self, thickness: FloatMap, footprint: FloatMap) -> None:
        """Update `thickness`, the window in which `footprint` was sampled, in place."""
        if self.tool.adds_sand:
            thickness += self.amount * footprint
        else:
            thickness *= 1 + self.amount * footprint


@dataclass(frozen=True)
class StrokePlan:
    """The strokes of one painting, in drawing order."""

    groups: list[list[Stroke]]
    """The strokes of a group all use one tool."""
    shape: tuple[int, ...]
    """Height and width of the working image."""

    @cached_property
    def strokes(self) -> list[Stroke]:
        return [stroke for group in self.groups for stroke in group]

    def get_zoom(self, size: tuple[int, int]) -> float:
        """Return the output pixels per working pixel, for an output of `size`."""
        return max(size) / max(self.shape)
