"""Split the outlines of an image into smooth arcs, each short enough for one stroke."""

from itertools import pairwise

import cv2
import numpy as np

from painting2photo.sand.image_ops import FloatMap, blur_image, convert_to_uint8
from painting2photo.sand.strokes.paths import compute_normals, sample_map

ARC_POINT_COUNT = 9
MAX_ARC_SAGITTA = 3.0
"""The largest distance between an arc and its chord, in pixels at `REFERENCE_SIDE`."""
MIN_ARC_LENGTH = 7
MIN_CONTOUR_LENGTH = 34
CANNY_THRESHOLDS = (12, 30)
SHADOW_OFFSET = 0.06
"""Edges are detected in log(gray + this), which reveals the folds of dark cloth."""


def find_silhouette_arcs(mask: FloatMap, scale: float) -> np.ndarray:
    """Return arcs of shape (count, ARC_POINT_COUNT, 2) along the outline of `mask`, except at the border."""
    arcs = _split_contours((blur_image(mask, 1.8 * scale) > 0.5).astype(np.uint8), scale)
    height, width = mask.shape
    is_interior = ((arcs > 2) & (arcs < [width - 2, height - 2])).all(2)
    return arcs[is_interior.mean(1) > 0.7]


def find_edge_arcs(gray: FloatMap, scale: float) -> np.ndarray:
    """Return arcs along the long edges of `gray`, with the lighter side toward each arc's normal."""
    log_gray = np.log1p(blur_image(gray, 2 * scale) / SHADOW_OFFSET) / np.float32(np.log1p(1 / SHADOW_OFFSET))
    low, high = (threshold / scale for threshold in CANNY_THRESHOLDS)
    arcs = _split_contours(cv2.Canny(convert_to_uint8(log_gray), low, high, L2gradient=True), scale, 2)
    # The contour of a thin line visits it once in each direction. Keep one of the two.
    return arcs[measure_steps(arcs, log_gray, 2 * scale + 0.5) > 0]


def measure_steps(arcs: np.ndarray, values: FloatMap, distance: float) -> np.ndarray:
    """Return the mean rise of `values` across each arc, between points `distance` to either side."""
    offsets = distance * compute_normals(arcs)[:, None]
    return (sample_map(values, arcs + offsets) - sample_map(values, arcs - offsets)).mean(1)


def _split_contours(binary: np.ndarray, scale: float, visit_count: int = 1) -> np.ndarray:
    arcs = []
    for contour in cv2.findContours(binary, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]:
        if len(contour) < visit_count * MIN_CONTOUR_LENGTH * scale:
            continue
        points = contour[:, 0]
        for start, stop in pairwise(_find_corners(points, MAX_ARC_SAGITTA * scale)):
            if np.hypot(*(points[stop] - points[start])) >= max(MIN_ARC_LENGTH * scale, 2):
                arcs.append(
                    points[start + (stop - start) * np.arange(ARC_POINT_COUNT) // (ARC_POINT_COUNT - 1)]
                )
    return np.reshape(arcs, (-1, ARC_POINT_COUNT, 2)) + 0.5


def _find_corners(points: np.ndarray, tolerance: float) -> list[int]:
    """Return the indices of the vertices that Douglas-Peucker simplification keeps."""
    indices = [0]
    for vertex in cv2.approxPolyDP(points[:-1], tolerance, closed=False)[1:, 0]:
        matches = np.flatnonzero((points[indices[-1] :] == vertex).all(1))
        indices.append(indices[-1] + int(matches[0]))
    return indices
