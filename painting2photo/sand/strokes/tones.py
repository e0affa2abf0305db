"""Tone mapping: from a photo's gray levels to the lightness that the sand should have."""

import numpy as np

from painting2photo.sand.image_ops import (
    FloatMap,
    blend_values,
    blur_image,
    estimate_quantiles,
    generate_value_noise,
    normalize_range,
)

MIN_CONTRAST = 0.3
"""A narrower range of gray levels may be noise, and is stretched only partly."""
GAMMA_RANGE = (0.75, 1.3)
DETAIL_GAINS = (2.6, 1.6)
"""The gain of local contrast in the shadows, and in the highlights."""
MIN_FACE_HIGHLIGHT = 0.85
"""A darker face is lifted toward this, since its features show only on thin sand."""
MAX_FACE_GAIN = 2.2
LIGHT_SUBJECT_THRESHOLD = 0.56
VIGNETTE_STRENGTH = 0.9
HALO_OPACITY = 0.93


def smooth_preserving_edges(values: FloatMap, sigma: float, contrast: float) -> FloatMap:
    """A self-guided filter (He et al.), which removes variation smaller than `contrast`."""
    mean = blur_image(values, sigma)
    variance = (blur_image(values * values, sigma) - mean * mean).clip(0)
    gain = variance / (variance + contrast**2)
    return blur_image(gain, sigma) * values + blur_image(mean * (1 - gain), sigma)


def map_tones(gray: FloatMap, mask: FloatMap | None, scale: float) -> FloatMap:
    """Stretch the range inside `mask`, move its median toward 0.5, and raise local contrast."""
    low, median, high = estimate_quantiles(gray, [0.02, 0.5, 0.97], mask)
    deficit = max(MIN_CONTRAST - (high - low), 0)
    low, high = low - deficit * low, high + deficit * (1 - low)
    stretched = (gray - low) / (high - low)
    stretched_median = np.clip((median - low) / (high - low), 0.05, 0.95)
    gamma = float(np.clip(np.log(0.5) / np.log(stretched_median), *GAMMA_RANGE))
    base = smooth_preserving_edges(stretched, 9 * scale, 0.25)
    detail = blend_values(*DETAIL_GAINS, base.clip(0, 1)) * (stretched - base)
    return (0.05 + 0.9 * base.clip(0) ** gamma + detail).clip(0, 1)


def lift_face(tones: FloatMap, face: FloatMap) -> FloatMap:
    """Brighten the area `face` if its highlights are below `MIN_FACE_HIGHLIGHT`."""
    highlight = float(estimate_quantiles(tones, 0.8, face))
    gain = float(np.clip(MIN_FACE_HIGHLIGHT / (highlight + 1e-3), 1, MAX_FACE_GAIN))
    return (tones * blend_values(1, gain, face)).clip(0, 1)


def separate_subject(
    scene_tones: FloatMap, subject_tones: FloatMap, mask: FloatMap, scale: float, rng: np.random.Generator
) -> FloatMap:
    """Compose a light subject in a halo of dark sand, or a dark subject in a halo of bare glass."""
    inner_rim = mask * (1.02 - blur_image(mask, 6 * scale))
    outer_rim = (1 - mask) * blur_image(mask, 10 * scale)
    rim_contrast = _compute_mean(scene_tones, inner_rim) - _compute_mean(scene_tones, outer_rim)
    is_light = _compute_mean(subject_tones, inner_rim) + 0.5 * rim_contrast > LIGHT_SUBJECT_THRESHOLD

    # The halo reverses beside those parts of the rim that would vanish in it.
    rim_weight = blur_image(inner_rim, 24 * scale) + 1e-7
    rim_tones = blur_image(subject_tones * inner_rim, 24 * scale) / rim_weight
    proximity = blur_image(mask, 32 * scale)
    if is_light:
        subject = subject_tones**0.75
        halo = blend_values(0.8, 0.04, normalize_range(rim_tones, 0.15, 0.35))
        halo_weight, darkest_scenery = normalize_range(proximity, 0, 0.16), 0.3
    else:
        subject = blend_values(0.05, 1.0, subject_tones**1.25)
        halo = blend_values(0.97, 0.45, normalize_range(rim_tones, 0.7, 0.95))
        halo_weight, darkest_scenery = normalize_range(proximity, 0, 0.25), 0.45
    scenery = blend_values(darkest_scenery, 0.97, blur_image(scene_tones, 1.5 * scale))
    scenery *= _generate_vignette(mask.shape, rng)
    return blend_values(blend_values(scenery, halo, HALO_OPACITY * halo_weight), subject, mask)


def _generate_vignette(shape: tuple[int, ...], rng: np.random.Generator) -> FloatMap:
    y, x = (np.linspace(-1, 1, side, dtype=np.float32) for side in shape)
    radius = np.hypot(y[:, None], x) + 0.2 * generate_value_noise(rng, shape, 4, 4)
    return 1 - VIGNETTE_STRENGTH * normalize_range(radius, 0.6, 1.35)


def _compute_mean(values: FloatMap, weights: FloatMap) -> float:
    return float((values * weights).sum() / (weights.sum() + 1e-6))
