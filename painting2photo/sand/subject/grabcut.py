"""GrabCut, and the steps before and after it."""

import cv2
import numpy as np

from painting2photo.sand.image_ops import FloatMap, blur_image, resize_array

GRABCUT_SIDE = 320
"""The long side at which GrabCut runs. Its time grows faster than the pixel count."""
MIXTURE_COMPONENT_COUNT = 5
"""GrabCut needs at least one pixel of each class for each component of its color models."""


def downscale_image(image: np.ndarray) -> np.ndarray:
    """Limit the long side to `GRABCUT_SIDE`."""
    ratio = min(GRABCUT_SIDE / max(image.shape), 1)
    return resize_array(image, tuple(max(round(side * ratio), 8) for side in image.shape[:2]))


def run_grabcut(image: np.ndarray, labels: np.ndarray, iteration_count: int) -> np.ndarray:
    """Return the 0/1 foreground of a uint8 RGB image. `labels`, of `cv2.GC_*` values, is updated in place."""
    if MIXTURE_COMPONENT_COUNT <= (labels & 1).sum() <= labels.size - MIXTURE_COMPONENT_COUNT:
        models = np.zeros((1, 65)), np.zeros((1, 65))
        cv2.grabCut(image, labels, (0, 0, 0, 0), *models, iteration_count, cv2.GC_INIT_WITH_MASK)
    return labels & 1


def remove_small_components(mask: np.ndarray) -> np.ndarray:
    """Remove small islands from a 0/1 mask, then fill small holes."""
    for value, min_fraction in (1, 0.2), (0, 0.02):
        _, components, stats, _ = cv2.connectedComponentsWithStats((mask == value).astype(np.uint8))
        areas = stats[:, cv2.CC_STAT_AREA]
        min_area = min_fraction * (areas[1:].max(initial=0) if value else mask.sum())
        mask = np.where((components > 0) & (areas[components] < min_area), 1 - value, mask).astype(np.uint8)
    return mask


def upscale_mask(mask: np.ndarray, shape: tuple[int, ...]) -> FloatMap:
    """Resize a 0/1 mask to `shape`, with an antialiased outline."""
    return (2.5 * resize_array(blur_image(mask.astype(np.float32), 0.8), shape) - 0.75).clip(0, 1)
