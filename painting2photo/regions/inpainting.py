"""Filling of masked pixels from the paper around them."""

import cv2
import numpy as np
from PIL import Image

STRIP_PIXELS = 2**20
MASK_DILATION = 7
"""The side of the square, in pixels of the mask, that extends it over the faint rim of each stroke."""
PAPER_WINDOW = 15
INK_CONTRAST = 20
"""A pixel that is this many gray levels darker than the paper in PAPER_WINDOW is not a source of color."""


def remove_masked_pixels(image: Image.Image, mark_mask: Image.Image, area_mask: Image.Image) -> None:
    """Overwrite the marks in `image`, and all that is outside the area, with colors from inside the area.

    Both masks are "L" images of one size that cover `image`. They may be much smaller than it.
    """
    is_outside = np.asarray(area_mask) < 255
    kernel = np.ones((MASK_DILATION, MASK_DILATION), np.uint8)
    holes = cv2.dilate(((np.asarray(mark_mask) > 0) | is_outside).astype(np.uint8), kernel)
    pixels = np.asarray(image.resize(mark_mask.size, Image.Resampling.BOX))
    gray = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    darkness = cv2.morphologyEx(gray, cv2.MORPH_BLACKHAT, np.ones((PAPER_WINDOW, PAPER_WINDOW), np.uint8))
    is_source = (holes == 0) & (darkness < INK_CONTRAST)
    if not is_source.any():
        return
    weights = is_source.astype(np.float32)[..., None]
    filled = _interpolate_holes(np.concatenate([pixels * weights, weights], 2))
    opacity = cv2.blur(255 * holes, (3, 3))
    _paste_enlarged(image, Image.fromarray(filled.round().astype(np.uint8)), Image.fromarray(opacity))


def _interpolate_holes(premultiplied: np.ndarray) -> np.ndarray:
    """Map (height, width, 4) weighted RGB and weights to RGB, by push-pull interpolation on a pyramid."""
    height, width = premultiplied.shape[:2]
    colors, weights = premultiplied[..., :3], premultiplied[..., 3:]
    if max(height, width) == 1:
        return colors / weights
    coarse = cv2.pyrDown(premultiplied)
    coarse *= 2 / np.maximum(2 * coarse[..., 3:], 1)  # Half coverage is full confidence.
    return colors + (1 - weights) * cv2.resize(_interpolate_holes(coarse), (width, height))


def _paste_enlarged(image: Image.Image, source: Image.Image, opacity: Image.Image) -> None:
    """Paste `source` over the whole of `image`, in strips, so that no full-size copy is needed."""
    row_count = max(STRIP_PIXELS // image.width, 1)
    ratio = source.height / image.height
    for top in range(0, image.height, row_count):
        bottom = min(top + row_count, image.height)
        size, box = (
            (image.width, bottom - top),
            (0, top * ratio, source.width, min(bottom * ratio, source.height)),
        )
        opacity_strip = opacity.resize(size, Image.Resampling.BILINEAR, box)
        if opacity_strip.getbbox():
            image.paste(source.resize(size, Image.Resampling.BILINEAR, box), (0, top), opacity_strip)
