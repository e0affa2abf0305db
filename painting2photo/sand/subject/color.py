"""Segmentation without a network: GrabCut, from the user's rectangle or color contrast with the border."""

import cv2
import numpy as np

from painting2photo.sand.image_ops import FloatMap, blur_image, normalize_range
from painting2photo.sand.subject.box import Box, rasterize_box
from painting2photo.sand.subject.grabcut import (
    downscale_image,
    remove_small_components,
    run_grabcut,
    upscale_mask,
)

GRABCUT_ITERATIONS = 4
MAX_TIGHT_BOX_AREA = 0.7
BORDER_CLUSTER_COUNT = 8
SUBJECT_AREA_RANGE = (0.035, 0.7)
MAX_CONFIDENCE = 0.85
CONFIDENCE_AREA_RANGE = (0.03, 0.22)
"""Over these fractions of the image, the confidence rises from 0 to its maximum."""


def segment_by_color(image: np.ndarray, box: Box | None) -> FloatMap:
    """Return a soft mask of the subject of a uint8 RGB image. It is all 0 if there is no subject."""
    small = downscale_image(image)
    mask = _segment_in_box(small, box) if box else _segment_whole_image(small)
    return upscale_mask(mask, image.shape)


def estimate_color_confidence(mask: FloatMap) -> float:
    """Rate a mask that was found without a rectangle. A small one is often only a part of the subject."""
    return MAX_CONFIDENCE * float(normalize_range(mask.mean(), *CONFIDENCE_AREA_RANGE))


def _segment_whole_image(image: np.ndarray) -> np.ndarray:
    labels = np.full(image.shape[:2], cv2.GC_BGD, np.uint8)
    labels[3:, 3:-3] = cv2.GC_PR_BGD  # Subjects often touch the bottom edge.
    labels[_find_salient_pixels(image) & (labels != cv2.GC_BGD)] = cv2.GC_PR_FGD
    mask = _compute_foreground(image, labels)
    return mask if _is_plausible_subject(mask) else np.zeros_like(mask)


def _segment_in_box(image: np.ndarray, box: Box) -> np.ndarray:
    box_mask = rasterize_box(box, image.shape)
    labels = np.where(box_mask, cv2.GC_PR_FGD, cv2.GC_BGD).astype(np.uint8)
    if (box[2] - box[0]) * (box[3] - box[1]) > MAX_TIGHT_BOX_AREA:
        # Few pixels remain outside to fit the background model, so the border's colors are added to it.
        seeded_labels = labels.copy()
        seeded_labels[box_mask & ~_find_salient_pixels(image)] = cv2.GC_PR_BGD
        mask = _compute_foreground(image, seeded_labels)
        if _is_plausible_subject(mask):
            return mask
        labels[0] = labels[:, 0] = labels[:, -1] = cv2.GC_BGD  # The rectangle may cover the whole image.
    mask = _compute_foreground(image, labels)
    if mask.any():
        return mask
    # The rectangle cuts through the subject, so the background model has the subject's colors too.
    return remove_small_components((box_mask & _find_salient_pixels(image)).astype(np.uint8))


def _compute_foreground(image: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return remove_small_components(run_grabcut(image, labels, GRABCUT_ITERATIONS))


def _find_salient_pixels(image: np.ndarray) -> np.ndarray:
    """Select pixels near the center whose colors are rare along the border."""
    channel_weights = np.array([0.5, 1, 1], np.float32)
    lab = blur_image(cv2.cvtColor(image, cv2.COLOR_RGB2Lab).astype(np.float32), 2) * channel_weights
    band = max(min(lab.shape[:2]) // 12, 1)
    sides = [lab[:band], lab[:, :band], lab[:, -band:], lab[-band:, : 3 * band], lab[-band:, -3 * band :]]
    border = np.concatenate([side.reshape(-1, 3) for side in sides])
    criteria = (cv2.TERM_CRITERIA_MAX_ITER, 10, 0)
    _, labels, centers = cv2.kmeans(
        border, BORDER_CLUSTER_COUNT, np.empty(0), criteria, 1, cv2.KMEANS_PP_CENTERS
    )
    clusters = labels.ravel().astype(int)
    distances = []
    for index in np.flatnonzero(np.bincount(clusters) > 0.03 * len(border)):
        offsets = border[clusters == index] - centers[index]
        whitening = np.linalg.cholesky(np.linalg.inv(offsets.T @ offsets / len(offsets) + 4 * np.eye(3)))
        distances.append(np.linalg.norm((lab - centers[index]) @ whitening.astype(np.float32), axis=2))
    y, x = (np.linspace(-1, 1, side, dtype=np.float32) for side in lab.shape[:2])
    score = blur_image(np.min(distances, 0).clip(max=8) * np.exp(-0.9 * (y[:, None] ** 2 + x**2)), 3)
    otsu_threshold = cv2.threshold((score * 31).astype(np.uint8), 0, 1, cv2.THRESH_OTSU)[0] / 31
    return score > max(otsu_threshold, 0.55 * score.max(), 1.5)


def _is_plausible_subject(mask: np.ndarray) -> bool:
    """Reject a tiny or huge mask, and one that spans the width, such as the sky."""
    spans_width = mask[:, 4].any() and mask[:, -5].any()
    return bool(SUBJECT_AREA_RANGE[0] < mask.mean() < SUBJECT_AREA_RANGE[1] and not spans_width)
