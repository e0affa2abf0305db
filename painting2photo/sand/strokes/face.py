"""Soft estimates of where a face and its features are, from color and position, without a detector.

They only direct effort and contrast, so a false positive costs no more than some extra detail.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from painting2photo.sand.image_ops import FloatMap, blur_image, normalize_range
from painting2photo.sand.layers import Scene

SKIN_CHROMA = (25, -18)
"""Cr and Cb, relative to gray, at `SKIN_LUMA`."""
SKIN_LUMA = 130
SKIN_CHROMA_STD = 14
HEAD_AREA_RANGE = (0.2, 0.45)
"""The prior for a head fades between these fractions of the subject's area, counted from the top."""
HEAD_PRIOR = 0.6


@dataclass(frozen=True)
class FaceMaps:
    """Weights from 0 to 1, which are 0 outside the subject."""

    skin: FloatMap
    face: FloatMap
    features: FloatMap
    """Small areas darker than the face around them: eyes, brows, nostrils and lips."""
    eyes: FloatMap
    """Small areas less red than the face around them: eyes and teeth."""


def estimate_face_maps(scene: Scene, gray: FloatMap, weight: float) -> FaceMaps:
    """Return the maps of `scene`, multiplied by `weight`."""
    mask, scale = scene.mask, scene.scale
    skin = _find_skin(scene)
    area_above = (np.cumsum(mask.sum(1)) / max(mask.sum(), 1)).astype(np.float32)[:, None]
    head = HEAD_PRIOR * (1 - normalize_range(area_above, *HEAD_AREA_RANGE))
    face = weight * mask * np.maximum(skin * (1 - 0.5 * area_above), head)
    features = normalize_range(1 - compute_relative_brightness(gray, scale), 0.1, 0.4)
    return FaceMaps(weight * skin, face, face * features, face * _find_eyes(scene))


def compute_relative_brightness(gray: FloatMap, scale: float) -> FloatMap:
    """Return the ratio of each pixel to a surround of about the size of an eye."""
    return blur_image(gray, 0.8 * scale) / (blur_image(gray, 6 * scale) + 0.05)


def _find_skin(scene: Scene) -> FloatMap:
    luma, red_chroma, blue_chroma = cv2.split(
        cv2.cvtColor(scene.image, cv2.COLOR_RGB2YCrCb).astype(np.float32)
    )
    gain = SKIN_LUMA / luma.clip(
        SKIN_LUMA / 2, SKIN_LUMA
    )  # Chroma shrinks with luma, in dark skin and shadow.
    red_distance = gain * (red_chroma - 128) - SKIN_CHROMA[0]
    blue_distance = gain * (blue_chroma - 128) - SKIN_CHROMA[1]
    likelihood = np.exp(-(red_distance**2 + blue_distance**2) / (2 * SKIN_CHROMA_STD**2))
    return normalize_range(blur_image(likelihood * scene.mask, 7 * scene.scale), 0.25, 0.55)


def _find_eyes(scene: Scene) -> FloatMap:
    scale = scene.scale
    red, green, _ = cv2.split(scene.image.astype(np.float32))
    redness = (red - green) / (red + green + 40)
    deficit = normalize_range(blur_image(redness, 9 * scale) - blur_image(redness, 2 * scale), 0.02, 0.05)
    interior = normalize_range(blur_image(scene.mask, 8 * scale), 0.85, 0.97)
    return interior * normalize_range(blur_image(deficit, 3 * scale), 0.05, 0.4)
