"""A reduced copy of a scan that shows its analysis."""

import numpy as np
from PIL import Image, ImageDraw

from painting2photo.analysis.scan_analysis import Polygon, ScanAnalysis, convert_rect_to_polygon

COLORS = {
    "painting": (0, 110, 255),
    "inscription": (0, 170, 60),
    "seal": (220, 0, 220),
    "bird": (255, 120, 0),
}
MASK_OPACITY = 90
LINE_WIDTH_FRACTION = 1 / 300
MAX_LENGTH_RATIO = 8
"""The limit on a scroll's long side, as a multiple of `max_side`."""


def draw_overlay(image: Image.Image, analysis: ScanAnalysis, max_side: int = 1000) -> Image.Image:
    """Return RGB `image` with outlines in COLORS, reduced to `max_side`, or less for a scroll."""
    long_side, short_side = max(image.size), min(image.size)
    length_ratio = min(max(long_side / (3 * short_side), 1), MAX_LENGTH_RATIO)
    ratio = min(max_side * length_ratio / long_side, 1)
    width, height = (max(round(side * ratio), 1) for side in image.size)
    overlay = image.resize((width, height), reducing_gap=2)
    draw = ImageDraw.Draw(overlay, "RGBA")
    line_width = max(round(min(max(width, height), max_side) * LINE_WIDTH_FRACTION), 1)

    def draw_polygon(polygon: Polygon, category: str, opacity: int = 0) -> None:
        points = np.minimum(np.reshape(polygon, (-1, 2)) * ratio, (width - 1, height - 1)).ravel().tolist()
        if opacity:
            draw.polygon(points, (*COLORS[category], opacity))
        draw.line([*points, *points[:2]], COLORS[category], 1 if opacity else line_width)

    draw_polygon(analysis.get_area_polygon(), "painting")
    for category, marks in ("inscription", analysis.inscriptions), ("seal", analysis.seals):
        for mark in marks:
            draw_polygon(convert_rect_to_polygon(mark.rect), category)
    for bird in analysis.birds:
        draw_polygon(convert_rect_to_polygon(bird.rect), "bird")
        for polygon in bird.polygons:
            draw_polygon(polygon, "bird", MASK_OPACITY)
    return overlay
