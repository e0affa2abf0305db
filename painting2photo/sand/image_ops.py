"""Operations on single-channel float images."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

type FloatMap = np.ndarray
"""A float32 array of shape (height, width), from 0 to 1 unless stated otherwise."""

REFERENCE_SIDE = 740
"""Lengths in this package are in pixels of an image with this long side, and scale with the image."""
QUANTILE_SAMPLE_COUNT = 8000


def convert_to_gray(image: np.ndarray) -> FloatMap:
    """Return the luma of a uint8 RGB image."""
    return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) * np.float32(1 / 255)


def convert_to_uint8(values: np.ndarray) -> np.ndarray:
    """Map 0..1 to 0..255, with rounding and saturation."""
    return cv2.convertScaleAbs(np.maximum(values, 0), alpha=255)


def resize_array(array: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Resize to `shape`, which starts with (height, width), without aliasing."""
    interpolation = cv2.INTER_AREA if shape[0] < array.shape[0] else cv2.INTER_LINEAR
    return cv2.resize(array, (shape[1], shape[0]), interpolation=interpolation)


def blur_image(image: np.ndarray, sigma: float) -> np.ndarray:
    """Gaussian blur. A large `sigma` runs on a downsampled copy, so the cost does not grow with it."""
    stride = int(sigma / 2)
    if stride < 2:
        return cv2.GaussianBlur(image, (0, 0), max(sigma, 0.1))
    downsampled = resize_array(image, tuple(max(side // stride, 1) for side in image.shape))
    return resize_array(cv2.GaussianBlur(downsampled, (0, 0), sigma / stride), image.shape)


def normalize_range(values: FloatMap, low: float, high: float) -> FloatMap:
    """Return 0 up to `low`, 1 from `high`, and a linear ramp between them."""
    return ((values - np.float32(low)) * np.float32(1 / (high - low))).clip(0, 1)


def blend_values(start: FloatMap | float, end: FloatMap | float, weight: FloatMap | float) -> FloatMap:
    """Interpolate linearly, from `start` at `weight` 0 to `end` at 1."""
    return np.asarray(start + (end - start) * weight)


def estimate_quantiles(values: FloatMap, fractions: ArrayLike, mask: FloatMap | None = None) -> np.ndarray:
    """Estimate quantiles from a grid of samples inside `mask`, or anywhere if `mask` selects none."""
    stride = max(int((values.size / QUANTILE_SAMPLE_COUNT) ** 0.5), 1)
    samples = values[::stride, ::stride]
    selected = samples.ravel() if mask is None else samples[mask[::stride, ::stride] > 0.5]
    ordered = np.sort(selected if selected.size else samples.ravel())
    return ordered[(np.asarray(fractions) * (len(ordered) - 1)).astype(int)]


def generate_value_noise(
    rng: np.random.Generator, shape: tuple[int, ...], row_count: int, column_count: int
) -> FloatMap:
    """Return smooth noise of about unit variance, from a lattice of `row_count` x `column_count` cells."""
    lattice = rng.standard_normal((row_count + 1, column_count + 1), np.float32)
    return cv2.resize(lattice, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)
