"""Edge detectors."""

import cv2
import numpy as np

from painting2photo.config.sand import Edges
from painting2photo.sand.image_ops import (
    REFERENCE_SIDE,
    FloatMap,
    blur_image,
    convert_to_gray,
    convert_to_uint8,
    estimate_quantiles,
    normalize_range,
)

EDGE_FRACTION = 0.14
"""The fraction of pixels above an automatic threshold."""
MIN_GRADIENT_THRESHOLD = 0.04
MIN_HED_THRESHOLD = 0.2


def detect_edges(image: np.ndarray, config: Edges, mask: FloatMap | None = None) -> FloatMap:
    """Return the edge map of a uint8 RGB image. An automatic threshold is estimated inside `mask`."""
    gray = blur_image(convert_to_gray(image), max(image.shape) / REFERENCE_SIDE)
    if config.kind == "hed":
        from painting2photo.sand.hed import predict_edges  # Imports torch.

        strength = predict_edges(image, str(config.weights))
    elif config.kind == "xdog":  # Winnemoeller et al.: the dark side of a difference of Gaussians.
        sigma = max(image.shape) / 600
        strength = 8 * (blur_image(gray, 1.6 * sigma) - blur_image(gray, sigma))
    else:
        strength = compute_gradient_magnitude(gray)
    min_threshold = MIN_HED_THRESHOLD if config.kind == "hed" else MIN_GRADIENT_THRESHOLD
    threshold = config.threshold or max(
        float(estimate_quantiles(strength, 1 - EDGE_FRACTION, mask)), min_threshold
    )
    if config.kind == "canny":
        high = 4 * 255 * threshold  # Canny's Sobel kernel is not normalized.
        return cv2.Canny(convert_to_uint8(gray), high / 2, high, L2gradient=True) * np.float32(1 / 255)
    return normalize_range(strength, 0.75 * threshold, 1.25 * threshold)


def compute_gradient_magnitude(values: FloatMap) -> FloatMap:
    """Return the 3x3 Sobel magnitude, scaled so that a step from 0 to 1 gives 1."""
    gradient_x = cv2.Sobel(values, cv2.CV_32F, 1, 0, scale=0.25)
    gradient_y = cv2.Sobel(values, cv2.CV_32F, 0, 1, scale=0.25)
    # The rounding of cv2.magnitude depends on the memory alignment of its output, so it is not repeatable.
    squared_magnitude: FloatMap = np.square(gradient_x, out=gradient_x)
    squared_magnitude += np.square(gradient_y, out=gradient_y)
    return np.sqrt(squared_magnitude, out=squared_magnitude)
