"""`method=instant`: the layers as one lightness map, 0 where sand is thickest and 1 on bare glass."""

import cv2
import numpy as np

from painting2photo.sand.image_ops import (
    FloatMap,
    blend_values,
    blur_image,
    convert_to_gray,
    convert_to_uint8,
    estimate_quantiles,
    generate_value_noise,
    normalize_range,
)
from painting2photo.sand.layers import Scene
from painting2photo.sand.styles import Style

VIGNETTE_STRENGTH = 0.14
EDGE_OPACITY = 0.8
HISTOGRAM_MATCH_WEIGHT = 0.25
HISTOGRAM_KERNEL_RADIUS = 30
MIN_CONTRAST = 0.3
"""A narrower range of values may be noise, and is stretched only partly."""


def render_base_layer(scene: Scene, seed: int) -> FloatMap:
    """Return the lightness without edges: the subject in its own tones, inside a dark halo."""
    scale, mask = scene.scale, scene.mask
    gray = convert_to_gray(scene.image)
    rng = np.random.default_rng(seed)
    coarse_noise = generate_value_noise(rng, mask.shape, 7, 3)
    streak_noise = generate_value_noise(rng, mask.shape, 45, 5)
    texture = 0.035 * coarse_noise + 0.018 * streak_noise
    y_squared, x_squared = (np.linspace(-1, 1, side, dtype=np.float32) ** 2 for side in mask.shape)
    vignette = 1 - VIGNETTE_STRENGTH * (y_squared[:, None] + x_squared)

    sharpened = blur_image(gray, 1.3 * scale)
    sharpened += 0.5 * (sharpened - blur_image(gray, 14 * scale))
    subject = blend_values(0.3, 1.08, _stretch_contrast(sharpened, mask))

    background = _stretch_contrast(blur_image(gray, 4.5 * scale), 1 - mask)
    background = (blend_values(0.26, 0.84, background) + texture) * vignette
    wide_mask = blur_image(mask, 24 * scale)
    halo = 0.55 * normalize_range(blur_image(mask, 6 * scale), 0, 0.5)
    halo += 0.36 * normalize_range(wide_mask, 0, 0.5)
    background *= 1 - halo * (1 - scene.clipped_border)

    separated = blend_values(background, subject, blend_values(mask, wide_mask, scene.clipped_border))
    uniform: FloatMap | float = 0.0
    if scene.confidence < 1:
        uniform = (blend_values(0.12, 0.97, _stretch_contrast(sharpened)) + texture) * vignette
    return blend_values(uniform, separated, scene.confidence)


def compose_lightness(base: FloatMap, edges: FloatMap, style: Style) -> FloatMap:
    """Darken `base` by `edges`, and match its histogram partly to that of `style`."""
    levels = convert_to_uint8(base * (1 - EDGE_OPACITY * edges))
    counts = np.bincount(levels[::2, ::2].ravel(), minlength=256)
    ranks = (counts.cumsum() - counts / 2) / counts.sum()
    # Smoothing keeps a large flat area flat, where exact histogram matching would amplify its noise.
    kernel_size = 2 * HISTOGRAM_KERNEL_RADIUS + 1
    kernel = np.ones(kernel_size) / kernel_size
    ranks = np.convolve(np.pad(ranks, HISTOGRAM_KERNEL_RADIUS, "edge"), kernel, "valid")
    identity = np.linspace(0, 1, 256)
    curve = blend_values(identity, np.interp(ranks, identity, style.quantiles), HISTOGRAM_MATCH_WEIGHT)
    return cv2.LUT(levels, curve.astype(np.float32))


def _stretch_contrast(values: FloatMap, mask: FloatMap | None = None) -> FloatMap:
    low, high = estimate_quantiles(values, [0.03, 0.97], mask)
    deficit = max(MIN_CONTRAST - (high - low), 0)
    return normalize_range(values, low - deficit * low, high + deficit * (1 - low))
