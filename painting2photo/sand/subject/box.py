"""The user's rectangle, in coordinates that do not depend on the working size."""

from collections.abc import Sequence

import numpy as np

from painting2photo.io.rects import clip_rect

type Box = tuple[float, float, float, float]
"""Left, top, right and bottom, as fractions of the image's width and height."""


def convert_rect_to_box(rect: Sequence[int], size: tuple[int, int]) -> Box:
    """Clip `rect`, [x, y, width, height] in pixels, to an image of `size`."""
    left, top, right, bottom = clip_rect(rect, size)
    return left / size[0], top / size[1], right / size[0], bottom / size[1]


def expand_box(box: Box, margin: float) -> Box:
    """Add `margin` times the box's size on each side, within the image."""
    left, top, right, bottom = box
    x, y = margin * (right - left), margin * (bottom - top)
    return max(left - x, 0), max(top - y, 0), min(right + x, 1), min(bottom + y, 1)


def convert_box_to_slices(box: Box, shape: tuple[int, ...]) -> tuple[slice, slice]:
    """Return the rows and columns that `box` touches in an array of `shape`."""
    left, top, right, bottom = np.multiply(box, [shape[1], shape[0]] * 2)
    return slice(int(top), int(np.ceil(bottom))), slice(int(left), int(np.ceil(right)))


def rasterize_box(box: Box, shape: tuple[int, ...]) -> np.ndarray:
    """Return a boolean mask of `shape` that is true inside `box`."""
    mask = np.zeros(shape[:2], bool)
    mask[convert_box_to_slices(box, shape)] = True
    return mask
