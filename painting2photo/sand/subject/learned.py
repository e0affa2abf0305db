"""Segmentation by GrabCut, seeded with the subject probe's probabilities."""

from collections.abc import Callable

import cv2
import numpy as np

from painting2photo.sand.image_ops import (
    FloatMap,
    blur_image,
    convert_to_uint8,
    normalize_range,
    resize_array,
)
from painting2photo.sand.subject.box import Box, convert_box_to_slices, expand_box, rasterize_box
from painting2photo.sand.subject.grabcut import (
    downscale_image,
    remove_small_components,
    run_grabcut,
    upscale_mask,
)

CONTEXT_MARGIN = 0.15
"""The probe sees the user's rectangle and this margin around it, relative to its size."""
PROBABILITY_SIGMA = 3.0
"""In pixels at `GRABCUT_SIDE`. The blur removes the token grid."""
DECISION_THRESHOLD_RANGE = (0.1, 0.5)
LABELS = np.array([cv2.GC_BGD, cv2.GC_PR_BGD, cv2.GC_PR_FGD, cv2.GC_FGD], np.uint8)
LABEL_THRESHOLDS = (0.25, 0.5, 0.8)
"""The probabilities that separate `LABELS`."""
OUTLINE_KERNEL = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (13, 13))
"""GrabCut may move the probe's outline by the radius of this kernel, whatever the probability."""
CONFIDENCE_PROBABILITY_RANGE = (0.4, 0.75)
CONFIDENCE_AREA_RANGE = (0.005, 0.03)
"""Over these ranges of the peak probability and the fraction of the box, confidence rises from 0 to 1."""
PEAK_QUANTILE = 0.75


def segment_by_probe(
    image: np.ndarray, box: Box | None, compute_probability: Callable[[np.ndarray], FloatMap]
) -> tuple[FloatMap, float]:
    """Return a soft mask of the subject of a uint8 RGB image, and the confidence in it, from 0 to 1.

    `compute_probability` maps an image to a probability map of any resolution.
    """
    small = downscale_image(image)
    box = box or (0, 0, 1, 1)
    context_box = expand_box(box, CONTEXT_MARGIN)
    context = image[convert_box_to_slices(context_box, image.shape)]
    probability = np.zeros(small.shape[:2], np.float32)
    window = probability[convert_box_to_slices(context_box, small.shape)]
    window[:] = blur_image(resize_array(compute_probability(context), window.shape), PROBABILITY_SIGMA)
    box_mask = rasterize_box(box, small.shape)
    labels = _create_labels(_recenter_probability(probability, box_mask))
    labels[~box_mask] = cv2.GC_BGD
    mask = remove_small_components(run_grabcut(small, labels, 1))
    return upscale_mask(mask, image.shape), _estimate_confidence(probability[box_mask], mask[box_mask])


def _recenter_probability(probability: FloatMap, box_mask: np.ndarray) -> FloatMap:
    """Scale the odds so that Otsu's threshold maps to 0.5. An unfamiliar subject has low probabilities."""
    threshold = cv2.threshold(convert_to_uint8(probability[box_mask]), 0, 1, cv2.THRESH_OTSU)[0] / 255
    threshold = float(np.clip(threshold, *DECISION_THRESHOLD_RANGE))
    foreground = probability * (1 - threshold)
    return foreground / (foreground + (1 - probability) * threshold)


def _create_labels(probability: FloatMap) -> np.ndarray:
    labels = LABELS[np.digitize(probability, LABEL_THRESHOLDS)]
    is_near_outline = cv2.morphologyEx(labels & 1, cv2.MORPH_GRADIENT, OUTLINE_KERNEL) > 0
    labels[is_near_outline & (labels == cv2.GC_FGD)] = cv2.GC_PR_FGD
    labels[is_near_outline & (labels == cv2.GC_BGD)] = cv2.GC_PR_BGD
    return labels


def _estimate_confidence(probability: FloatMap, mask: np.ndarray) -> float:
    if not mask.any():
        return 0.0
    peak = np.quantile(probability[mask > 0], PEAK_QUANTILE)
    return float(
        normalize_range(peak, *CONFIDENCE_PROBABILITY_RANGE)
        * normalize_range(mask.mean(), *CONFIDENCE_AREA_RANGE)
    )
