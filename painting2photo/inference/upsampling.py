"""Upsampling from the working size: the translation's low frequencies plus the original's fine detail."""

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from painting2photo.networks.layers import apply_box_filter

STRIP_PIXELS = 2**20
GAIN_STEP = 1 / 128
"""The quantization step of the gain map, which is resized as an 8-bit image."""
MIN_GAIN = 0.4
MAX_GAIN = 1.5
GAIN_REGULARIZER = 2
"""In squared gray levels. It moves the gain towards 1 in flat regions."""
HIGH_PASS_WINDOW = 3
REGRESSION_WINDOW = 7
MIN_WEAVE_ENLARGEMENT = 2
"""From this enlargement on, the original's extra detail includes the weave of silk and the grain of paper."""
SMOOTH_CONTRAST, TEXTURED_CONTRAST = 1.0, 3.0
"""The RMS of the translation's own detail, in gray levels, at which none and all of that detail is added."""


def restore_detail(
    original: Image.Image, working_image: Image.Image, translated: Image.Image, strength: float
) -> None:
    """Overwrite `original` with the upsampled translation, in strips, so that no full-size copy is needed.

    Args:
        original: The full-size RGB input.
        working_image: The generator's input. The detail that it lacks is added to `translated`.
        translated: The generator's output, of the same size as `working_image`.
        strength: The blend factor, from 0 (`original`) to 1.
    """
    width, height = original.size
    working_width, working_height = working_image.size
    gain_map = _compute_detail_gain(working_image, translated, width >= MIN_WEAVE_ENLARGEMENT * working_width)
    row_count = max(STRIP_PIXELS // width, 1)
    for top in range(0, height, row_count):
        bottom = min(top + row_count, height)
        box = (0, top * working_height / height, working_width, bottom * working_height / height)
        low_pass_strip, translated_strip, gain_strip = (
            np.asarray(layer.resize((width, bottom - top), Image.Resampling.BICUBIC, box))
            for layer in (working_image, translated, gain_map)
        )
        original_strip = np.asarray(original.crop((0, top, width, bottom)))
        result = np.subtract(original_strip, low_pass_strip, dtype=np.float32)
        result *= (gain_strip * np.float32(GAIN_STEP))[..., None]
        result += translated_strip
        if strength < 1:
            result = original_strip + (result.clip(0, 255) - original_strip) * np.float32(strength)
        result += 0.5  # The cast below truncates.
        original.paste(Image.fromarray(result.clip(0, 255, out=result).astype(np.uint8)), (0, top))


def _compute_detail_gain(working_image: Image.Image, translated: Image.Image, has_weave: bool) -> Image.Image:
    """Return the local regression slope of output detail on input detail, in units of GAIN_STEP.

    With `has_weave`, the gain falls to 0 where `translated` is smooth, as in a sky.
    """
    input_detail = _apply_high_pass_filter(working_image)
    output_detail = _apply_high_pass_filter(translated)
    covariance = apply_box_filter(input_detail * output_detail, REGRESSION_WINDOW)
    variance = apply_box_filter(input_detail * input_detail, REGRESSION_WINDOW)
    gain = (covariance + GAIN_REGULARIZER) / (variance + GAIN_REGULARIZER)
    gain = gain.clamp(MIN_GAIN, MAX_GAIN)
    if has_weave:
        contrast = apply_box_filter(output_detail * output_detail, REGRESSION_WINDOW).sqrt()
        gain *= ((contrast - SMOOTH_CONTRAST) / (TEXTURED_CONTRAST - SMOOTH_CONTRAST)).clamp(0, 1)
    return Image.fromarray((gain[0] / GAIN_STEP).round().byte().numpy())


def _apply_high_pass_filter(image: Image.Image) -> Tensor:
    gray = torch.from_numpy(np.array(image.convert("L"), np.float32))[None]
    return gray - apply_box_filter(gray, HIGH_PASS_WINDOW)
