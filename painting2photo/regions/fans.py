"""The outline of a folding fan or a round fan."""

import cv2
import numpy as np

from painting2photo.regions.scan_regions import DETAIL_STRIDE

MOUNT_MARKER, PAINTING_MARKER = 1, 2
MOUNT_LOGIT, PAINTING_LOGIT = -1.0, 2.0
"""Pixels with log odds beyond these seed the watershed."""
SEED_EROSION_COUNTS = (1, 3)
"""One wrong seed floods a plain mount, so the second attempt keeps only seeds far inside the painting."""
NOTCH_WIDTH = 25
MIN_MOUNT_FRACTION = 0.04
MIN_AREA_FRACTION = 0.2
MAX_BOX_COVERAGE = 0.93
"""A shape that covers more of its bounding box is a rectangle."""
CORNER_INSET = 0.04
"""A fan leaves all four corners of its bounding box empty, to this fraction of each side."""
MIN_SYMMETRY = 0.93
"""The IoU of the shape with its mirror image."""
MAX_ROUGHNESS = 1.12
"""The length of the outline, relative to that of its polygonal approximation."""


def find_fan_outline(pixels: np.ndarray, painting_logits: np.ndarray) -> np.ndarray | None:
    """Return the (points, 2) outline of a fan, or None unless the painting has a smooth, symmetric shape.

    Args:
        pixels: The (height, width, 3) uint8 detail image.
        painting_logits: (height, width) log odds of painting against mount.
    """
    is_mount = (painting_logits < MOUNT_LOGIT).astype(np.uint8)
    if is_mount.mean() < MIN_MOUNT_FRACTION:
        return None
    is_painting = (painting_logits > PAINTING_LOGIT).astype(np.uint8)
    kernel = np.ones((DETAIL_STRIDE // 2 + 1,) * 2, np.uint8)
    for erosion_count in SEED_EROSION_COUNTS:
        markers = MOUNT_MARKER * cv2.erode(is_mount, kernel).astype(np.int32)
        markers[cv2.erode(is_painting, kernel, iterations=erosion_count, borderValue=0) > 0] = PAINTING_MARKER
        contour = _find_largest_contour(cv2.watershed(pixels, markers) == PAINTING_MARKER)
        if contour is not None and _has_fan_shape(contour):
            return cv2.approxPolyDP(contour, 0.8, True)[:, 0] + 0.5
    return None


def _find_largest_contour(mask: np.ndarray) -> np.ndarray | None:
    """Return the outline of the largest part of `mask`, without spurs and notches. None if it is small."""
    opened = cv2.morphologyEx(mask.astype(np.uint8), cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))
    padded = np.pad(opened, NOTCH_WIDTH)
    closed = cv2.morphologyEx(padded, cv2.MORPH_CLOSE, np.ones((NOTCH_WIDTH, NOTCH_WIDTH), np.uint8))
    contours, _ = cv2.findContours(
        closed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=(-NOTCH_WIDTH, -NOTCH_WIDTH)
    )
    large_contours = [
        contour for contour in contours if cv2.contourArea(contour) >= MIN_AREA_FRACTION * mask.size
    ]
    return max(large_contours, key=cv2.contourArea, default=None)


def _has_fan_shape(contour: np.ndarray) -> bool:
    x, y, width, height = cv2.boundingRect(contour)
    mask = cv2.fillPoly(np.zeros((height, width), np.uint8), [contour], 1, offset=(-x, -y))
    symmetry = (mask & mask[:, ::-1]).sum() / (mask | mask[:, ::-1]).sum()
    fine, coarse = (cv2.approxPolyDP(contour, tolerance, True) for tolerance in (1.5, DETAIL_STRIDE / 2))
    roughness = cv2.arcLength(fine, True) / max(cv2.arcLength(coarse, True), 1)
    inset_x, inset_y = int(CORNER_INSET * width), int(CORNER_INSET * height)
    if mask[np.ix_([inset_y, -1 - inset_y], [inset_x, -1 - inset_x])].any():
        return False
    return bool(mask.mean() < MAX_BOX_COVERAGE and symmetry > MIN_SYMMETRY and roughness < MAX_ROUGHNESS)
