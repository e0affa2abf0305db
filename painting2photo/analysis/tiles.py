"""Overlapping windows on a painting, and the map of where the bird probe responds."""

import math

import cv2
import numpy as np
from PIL import Image

from painting2photo.analysis.segmentation import BirdSegmenter, Box

OVERLAP_FRACTION = 0.2
MAX_WINDOW_ASPECT_RATIO = 2.5
TILE_FRACTION = 0.56
"""The side of a magnified tile, as a fraction of the painting's short side: two tiles span it."""
MIN_TILE_SIDE = 320
"""In pixels. A smaller painting has no detail that its overview lacks."""
MIN_WINDOW_LENGTH = 256
MAX_MAP_SIDE = 4096
MAP_SHORT_SIDE = 128


def list_windows(size: tuple[int, int], side: float) -> list[Box]:
    """Return the fewest equal, overlapping windows of at most `side` pixels that cover an image of `size`."""

    def list_intervals(length: int) -> list[tuple[int, int]]:
        overlap = OVERLAP_FRACTION * side
        count = max(math.ceil((length - overlap) / (side - overlap)), 1)
        step = (length - overlap) / count
        return [(round(index * step), round((index + 1) * step + overlap)) for index in range(count)]

    columns, rows = map(list_intervals, size)
    return [(left, top, right, bottom) for top, bottom in rows for left, right in columns]


def list_overview_windows(size: tuple[int, int]) -> list[Box]:
    """Return the whole image, or sections of a scroll."""
    return list_windows(size, max(MAX_WINDOW_ASPECT_RATIO * min(size), MIN_WINDOW_LENGTH))


def list_magnified_tiles(size: tuple[int, int]) -> list[Box]:
    """Return no tile if the image is too small to magnify."""
    side = TILE_FRACTION * min(size)
    return list_windows(size, side) if side >= MIN_TILE_SIDE else []


class BirdMap:
    """The bird probe's highest probability at each position of `image`, over `windows`."""

    def __init__(self, segmenter: BirdSegmenter, image: Image.Image, windows: list[Box]) -> None:
        self.ratio = min(MAP_SHORT_SIDE / min(image.size), MAX_MAP_SIDE / max(image.size))
        self.values = np.zeros([math.ceil(side * self.ratio) for side in image.size[::-1]], np.float32)
        for window in windows:
            region = self.get_region(window)
            probabilities = segmenter.predict_probabilities(image.crop(window))
            np.maximum(region, cv2.resize(probabilities, region.shape[::-1]), out=region)

    def get_region(self, box: tuple[float, ...]) -> np.ndarray:
        """Return a view of the values in `box`, which is in image pixels."""
        left, top, right, bottom = (max(edge, 0) * self.ratio for edge in box)
        return self.values[int(top) : math.ceil(bottom), int(left) : math.ceil(right)]

    def find_peak_box(self, threshold: float) -> tuple[float, ...] | None:
        """Return the box, in image pixels, of the response around the maximum. None below `threshold`."""
        peak = np.unravel_index(self.values.argmax(), self.values.shape)
        if self.values[peak] < threshold:
            return None
        is_high = (self.values >= self.values[peak] / 2).astype(np.uint8)
        _, labels, statistics, _ = cv2.connectedComponentsWithStats(is_high)
        x, y, width, height = statistics[labels[peak], :4] / self.ratio
        return x, y, x + width, y + height
