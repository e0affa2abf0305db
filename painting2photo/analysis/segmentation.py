"""The mask of a bird in its box: a DINOv2 token probe, refined by GrabCut."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from painting2photo.analysis.embedding import ImageEmbedder
from painting2photo.features.token_probe import TokenProbe

BIRD_TASK = "bird"
MARGIN_FRACTION = 0.15
"""The context around a box, as a fraction of its long side."""
MASK_SIDE = 256
"""The long side, in pixels, at which a mask is refined."""
BOX_TOLERANCE = 0.05
"""How far a mask may extend past its box, as a fraction of the box's long side."""
MIN_COMPONENT_FRACTION = 0.1
MIN_INSIDE_FRACTION = 0.4
"""A component with less of its area inside the box belongs to a neighboring bird."""
MIN_PEAK_PROBABILITY = 0.55
"""A box in which the probe stays below this holds no bird."""
GRABCUT_THRESHOLDS = (0.08, 0.28, 0.55)
"""Between GRABCUT_LABELS, as fractions of the peak: the probe is less certain of ink than of photos."""
GRABCUT_LABELS = np.array([cv2.GC_BGD, cv2.GC_PR_BGD, cv2.GC_PR_FGD, cv2.GC_FGD], np.uint8)
BIRD_LABELS = (cv2.GC_PR_FGD, cv2.GC_FGD)
GRABCUT_MODEL_SIZE = 65
MIN_GRABCUT_PIXELS = 25
SLIVER_WIDTH = 5

type Box = tuple[int, int, int, int]
"""Left, top, right and bottom, in pixels."""


class CropMask(NamedTuple):
    """A boolean `mask` that covers `window` of an image at a resolution of its own."""

    window: Box
    mask: np.ndarray

    @property
    def pixel_size(self) -> np.ndarray:
        """The width and height of one mask pixel, in image pixels."""
        return np.subtract(self.window[2:], self.window[:2]) / self.mask.shape[::-1]

    @property
    def area(self) -> float:
        """In image pixels."""
        return float(self.mask.sum() * self.pixel_size.prod())

    def list_points(self) -> np.ndarray:
        """Return the (count, 2) x and y of the centers of the set pixels, in image pixels."""
        return (np.argwhere(self.mask)[:, ::-1] + 0.5) * self.pixel_size + self.window[:2]

    def compute_box(self) -> tuple[float, ...]:
        """Return the bounds of a mask that is not empty, in image pixels."""
        points = self.list_points()
        return *points.min(0), *points.max(0)

    def subtract_masks(self, others: Sequence[CropMask]) -> CropMask:
        """Return a copy without the pixels of `others`, and without the slivers that this leaves."""
        left, top, right, bottom = self.window
        points = self.list_points()
        is_claimed = np.zeros(len(points), bool)
        for other in others:
            other_left, other_top, other_right, other_bottom = other.window
            if other_left < right and left < other_right and other_top < bottom and top < other_bottom:
                is_claimed |= other.contains_points(points)
        if not is_claimed.any():
            return self
        mask = self.mask.astype(np.uint8)
        mask[self.mask] = ~is_claimed
        opened = cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((SLIVER_WIDTH, SLIVER_WIDTH), np.uint8))
        return self._replace(mask=_remove_small_components(opened > 0))

    def contains_points(self, points: np.ndarray) -> np.ndarray:
        """Return whether each of the (count, 2) `points`, in image pixels, lies on the mask."""
        indices = np.floor((points - self.window[:2]) / self.pixel_size).astype(int) + 1
        padded = np.pad(self.mask, 1)
        columns, rows = indices.clip(0, np.subtract(padded.shape[::-1], 1)).T
        return padded[rows, columns]

    def trace_outlines(self) -> list[np.ndarray]:
        """Return a (points, 2) polygon, in image pixels, for each connected component."""
        contours, _ = cv2.findContours(self.mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        polygons = [cv2.approxPolyDP(contour, 0.7, closed=True)[:, 0] for contour in contours]
        return [
            (polygon + 0.5) * self.pixel_size + self.window[:2] for polygon in polygons if len(polygon) > 2
        ]


def add_margin(box: Sequence[float], size: tuple[int, int], fraction: float = MARGIN_FRACTION) -> Box:
    """Enlarge `box` on each side by `fraction` of its long side, and clip it to an image of `size`."""
    left, top, right, bottom = box
    margin = fraction * max(right - left, bottom - top)
    return (
        max(int(left - margin), 0),
        max(int(top - margin), 0),
        min(round(right + margin), size[0]),
        min(round(bottom + margin), size[1]),
    )


class BirdSegmenter:
    """Applies a probe from `fit_probe task=bird`."""

    def __init__(self, probe: TokenProbe, embedder: ImageEmbedder) -> None:
        embedder.check_probe(probe)
        self.probe = probe
        self.embedder = embedder

    def predict_probabilities(self, image: Image.Image, scale: int | None = None) -> np.ndarray:
        """Return the (rows, columns) probability that each token of an RGB `image` shows a bird."""
        tokens = self.embedder.embed_image(image, scale or self.probe.scale).tokens
        return self.probe.compute_probabilities(tokens)[0, 1].numpy()

    def segment_box(self, image: Image.Image, box: Sequence[float], scale: int | None = None) -> CropMask:
        """Return the bird in `box` of an RGB `image`, or an empty mask. `scale` replaces the probe's own."""
        window = add_margin(box, image.size)
        crop = image.crop(window)
        width, height = (math.ceil(side * MASK_SIDE / max(crop.size)) for side in crop.size)
        size = width, height
        probabilities = cv2.resize(
            self.predict_probabilities(crop, scale), size, interpolation=cv2.INTER_CUBIC
        )

        limits = np.reshape(add_margin(box, image.size, BOX_TOLERANCE), (2, 2)) - window[:2]
        (left, top), (right, bottom) = np.round(limits * size / crop.size).astype(int)
        is_inside = np.zeros(probabilities.shape, bool)
        is_inside[top:bottom, left:right] = True
        peak = float(probabilities.max(where=is_inside, initial=0))
        if peak < MIN_PEAK_PROBABILITY:
            return CropMask(window, np.zeros_like(is_inside))
        levels = np.digitize(probabilities / min(peak, 1), GRABCUT_THRESHOLDS)
        is_bird = _refine_with_grabcut(np.asarray(crop.resize(size)), levels)
        labels = cv2.connectedComponents(is_bird.astype(np.uint8))[1].astype(np.int32)
        inside_fractions = np.bincount(labels.ravel(), is_inside.ravel()) / np.bincount(labels.ravel()).clip(
            1
        )
        mask = _remove_small_components(
            is_bird & is_inside & (inside_fractions >= MIN_INSIDE_FRACTION)[labels]
        )
        return CropMask(window, mask)


def _refine_with_grabcut(pixels: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Decide the uncertain pixels by color. `levels` holds indices into GRABCUT_LABELS."""
    labels = GRABCUT_LABELS[levels]
    is_bird = np.isin(labels, BIRD_LABELS)
    if min(is_bird.sum(), (~is_bird).sum()) < MIN_GRABCUT_PIXELS:
        return is_bird
    cv2.setRNGSeed(0)
    color_models = np.zeros((2, 1, GRABCUT_MODEL_SIZE))
    cv2.grabCut(pixels, labels, (0, 0, 0, 0), *color_models, 1, cv2.GC_INIT_WITH_MASK)  # type: ignore[call-overload]
    return np.isin(labels, BIRD_LABELS)


def _remove_small_components(mask: np.ndarray) -> np.ndarray:
    _, labels, statistics, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    areas = statistics[:, cv2.CC_STAT_AREA]
    areas[0] = 0
    return (areas > MIN_COMPONENT_FRACTION * areas.max())[labels.astype(np.int32)]
