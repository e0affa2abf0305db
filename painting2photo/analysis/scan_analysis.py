"""The result of analyzing one scan, in the scan's own pixels. This module does not import torch."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from PIL import Image, ImageDraw

from painting2photo.regions.scan_regions import Mark, Rect

UNKNOWN = "unknown"
MIN_RASTER_SIDE = 1024
"""Polygons in a smaller box are supersampled to about this side, since Pillow rounds their vertices."""
STORED_DECIMALS = 3

type Polygon = list[float]
"""[x0, y0, x1, y1, ...], as in COCO."""


class Bird(NamedTuple):
    """One bird: its bounding box, the detector's score from 0 to 1, and the outlines of its mask."""

    rect: Rect
    score: float
    polygons: list[Polygon]

    def create_mask(self, size: tuple[int, int]) -> Image.Image:
        """Return a mode "1" image of `size`, the scan's (width, height), that is set on the bird."""
        x, y, width, height = self.rect
        factor = max(MIN_RASTER_SIDE // max(width, height), 1)
        raster = Image.new("L", (width * factor, height * factor))
        for polygon in self.polygons:
            points = (np.reshape(polygon, (-1, 2)) - (x, y)) * factor
            ImageDraw.Draw(raster).polygon(points.ravel().tolist(), 255)
        mask = Image.new("1", size)
        mask.paste(raster.reduce(factor).convert("1", dither=Image.Dither.NONE), (x, y))
        return mask


@dataclass(frozen=True, kw_only=True)
class ScanAnalysis:
    """The regions, labels and birds of one scan.

    Attributes:
        size: The upright scan's (width, height).
        rect: The painting area, or the bounding box of `outline`.
        outline: The [x, y] points of a fan's outline. None for a rectangular painting.
        inscriptions: The blocks of text, including those on the mount.
        seals: The seals, including those on the mount.
        genre: The most probable genre, or "unknown" if its probability is below the probe's threshold.
        genre_probabilities: By genre, in descending order.
        motif: The same for the flower motif. None if the painting is, or may be, a landscape.
        motif_probabilities: By motif, in descending order. Empty if `motif` is None.
        birds: In descending order of score.
    """

    size: tuple[int, int]
    rect: Rect
    outline: list[list[float]] | None
    inscriptions: list[Mark]
    seals: list[Mark]
    genre: str
    genre_probabilities: dict[str, float]
    motif: str | None
    motif_probabilities: dict[str, float]
    birds: list[Bird]

    def serialize(self) -> dict[str, Any]:
        """Return JSON values under the attributes' names. A rectangle is [x, y, width, height]."""
        values = dict(vars(self))
        for name in "inscriptions", "seals", "birds":
            values[name] = [
                item._asdict() | {"score": round(float(item.score), STORED_DECIMALS)} for item in values[name]
            ]
        for name in "genre_probabilities", "motif_probabilities":
            values[name] = {label: round(value, STORED_DECIMALS) for label, value in values[name].items()}
        return values

    @classmethod
    def parse(cls, values: dict[str, Any]) -> Self:
        """The inverse of `serialize`."""
        values = values | {"size": tuple(values["size"]), "rect": Rect(*values["rect"])}
        for name, item_class in ("inscriptions", Mark), ("seals", Mark), ("birds", Bird):
            values[name] = [item_class(**item | {"rect": Rect(*item["rect"])}) for item in values[name]]
        return cls(**values)

    def get_area_polygon(self) -> Polygon:
        """Return the outline of the painting area."""
        if self.outline is None:
            return convert_rect_to_polygon(self.rect)
        return [coordinate for point in self.outline for coordinate in point]


def convert_rect_to_polygon(rect: Rect) -> Polygon:
    left, top, right, bottom = rect.box
    return [left, top, right, top, right, bottom, left, bottom]
