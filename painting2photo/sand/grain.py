"""Resize a result from the working size to the output size, and add grain at that resolution."""

import cv2
import numpy as np
from PIL import Image

from painting2photo.sand.image_ops import blur_image
from painting2photo.sand.styles import Style

STRIP_PIXELS = 2**21
"""The output is computed in horizontal strips of this many pixels, which bounds the memory."""
FINE_GRAIN_AMPLITUDE = 1.5
COARSE_GRAIN_AMPLITUDE = 0.7


def resize_with_grain(
    image: np.ndarray, size: tuple[int, int], style: Style, grain: float, seed: int
) -> Image.Image:
    """Resize `image` to `size`. It is a lightness map, which `style` colors, or RGB from 0 to 1."""
    rng = np.random.default_rng((seed, 1))
    width, height = size
    step_x, step_y = image.shape[1] / width, image.shape[0] / height
    if step_x < 0.5:  # Grain of one output pixel is invisible when a large image is viewed whole.
        image = _add_grain(image, COARSE_GRAIN_AMPLITUDE * grain, rng)
    result = Image.new("RGB", size)
    row_count = max(STRIP_PIXELS // width, 1)
    for top in range(0, height, row_count):
        strip = image[top : top + row_count]
        if (step_x, step_y) != (1, 1):
            to_source = np.array([[step_x, 0, (step_x - 1) / 2], [0, step_y, (top + 0.5) * step_y - 0.5]])
            strip_size = width, min(row_count, height - top)
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            strip = cv2.warpAffine(image, to_source, strip_size, None, flags, cv2.BORDER_REPLICATE)
        strip = _add_grain(strip, FINE_GRAIN_AMPLITUDE * grain, rng)
        rgb = (
            style.apply_ramp(strip) if strip.ndim == 2 else (strip.clip(0, 1) * 255).round().astype(np.uint8)
        )
        result.paste(Image.fromarray(rgb), (0, top))
    return result


def _add_grain(image: np.ndarray, amplitude: float, rng: np.random.Generator) -> np.ndarray:
    lightness = (image if image.ndim == 2 else image.mean(2)).clip(0, 1)
    noise = blur_image(rng.random(lightness.shape, np.float32) - np.float32(0.5), 0.6)
    # Bare glass has no grains and thick sand is opaque, so the variance peaks in the mid-tones.
    noise = noise * (lightness * (1 - lightness) + np.float32(0.03)) * np.float32(amplitude)
    return image + (noise if image.ndim == 2 else noise[..., None])
