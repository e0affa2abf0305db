"""What the strokes aim for: a target lightness, the importance of each pixel, and stroke directions."""

from dataclasses import dataclass

import cv2
import numpy as np

from painting2photo.sand.image_ops import FloatMap, blend_values, blur_image, normalize_range
from painting2photo.sand.layers import Layers, Scene
from painting2photo.sand.strokes.face import compute_relative_brightness, estimate_face_maps
from painting2photo.sand.strokes.orientation import OrientationFields, compute_orientation_fields
from painting2photo.sand.strokes.tones import lift_face, map_tones, separate_subject, smooth_preserving_edges

CHANNEL_WEIGHTS = np.array([[0.5, 0.42, 0.08]], np.float32) / 255
"""More red than in luma, which keeps skin light and a blue sky distinct from its clouds."""
LIGHTNESS_RANGE = (0.03, 0.985)
FULL_SEPARATION_CONFIDENCE = 0.7
EDGE_OPACITY = 0.3
FEATURE_OPACITY = 0.5
EYE_CONTRAST_GAIN = 0.9
BACKGROUND_DETAIL = 0.2
MAX_UNIFORM_STD = 0.01


@dataclass(frozen=True)
class Guide:
    """Maps at the working size."""

    lightness: FloatMap
    """The fraction of light that the sand should transmit."""
    gray: FloatMap
    edges: FloatMap
    """The blend of the five edge maps."""
    subject: FloatMap
    outline: FloatMap
    """1 near the subject's outline, except where the rectangle cuts it."""
    detail: FloatMap
    """1 where strokes follow the photo, 0 where they are free."""
    line_weight: FloatMap
    """1 where the photo's edges may be drawn as lines."""
    focus: FloatMap
    """1 where the finest strokes go: the face, or without a subject, isolated objects."""
    priority: FloatMap
    """`focus`, raised to 1.4 around facial features."""
    eyes: FloatMap
    texture: FloatMap
    """1 on fine texture outside the face, such as hair, fur and foliage."""
    orientation: OrientationFields
    scale: float
    """The long side, relative to `REFERENCE_SIDE`."""

    @property
    def is_uniform(self) -> bool:
        """Whether the photo shows nothing, and so gives plain sand."""
        return not self.subject.any() and float(self.gray.std()) < MAX_UNIFORM_STD


def build_guide(scene: Scene, layers: Layers, seed: int) -> Guide:
    """Derive the guide from the photo, its subject mask, and the blend of its five edge maps."""
    scale, rng = scene.scale, np.random.default_rng(seed)
    separation = min(scene.confidence / FULL_SEPARATION_CONFIDENCE, 1.0)
    mask = blend_values(scene.mask, blur_image(scene.mask, 24 * scale), scene.clipped_border)
    subject, edges = mask * separation, layers.blend_edges()
    gray = cv2.transform(scene.image.astype(np.float32), CHANNEL_WEIGHTS)
    smooth = smooth_preserving_edges(gray, 1.5 * scale, 0.04)
    face = estimate_face_maps(scene, smooth, separation)

    lightness = map_tones(smooth, None, scale)
    if separation:
        subject_tones = lift_face(map_tones(smooth, scene.mask, scale), face.face * face.skin)
        separated = separate_subject(lightness, subject_tones, mask, scale, rng)
        lightness = blend_values(lightness, separated, separation)
    lightness *= (1 - FEATURE_OPACITY * face.features) * (1 - EDGE_OPACITY * edges * (1 - face.face))
    lightness += EYE_CONTRAST_GAIN * face.eyes * (compute_relative_brightness(gray, scale) - 0.95)
    lightness = lightness.clip(*LIGHTNESS_RANGE)

    focus = face.face
    if separation < 1:
        focus = np.maximum(focus, 0.8 * (1 - separation) * _find_isolated_objects(gray, scale))
    near_features = normalize_range(blur_image(face.features, 3 * scale), 0.02, 0.2)
    near_edges = normalize_range(blur_image(layers.edges[0], 9 * scale), 0.005, 0.1)
    near_subject = normalize_range(blur_image(subject, 7 * scale), 0.02, 0.3)
    outline = normalize_range(blur_image(mask * (1 - mask), 2 * scale), 0.005, 0.02)
    outline *= 1 - scene.clipped_border
    texture = _find_texture(gray, scale) * np.maximum(subject, 0.4 * (1 - separation))
    return Guide(
        lightness=lightness,
        gray=gray,
        edges=edges,
        subject=subject,
        outline=outline,
        detail=np.maximum(near_subject, near_edges * (1 - (1 - BACKGROUND_DETAIL) * separation)),
        line_weight=np.maximum(subject, 1 - separation),
        focus=focus,
        priority=focus * blend_values(0.6, 1.4, near_features),
        eyes=face.eyes,
        texture=texture * (1 - normalize_range(focus, 0.45, 0.85)) * (1 - outline),
        orientation=compute_orientation_fields(lightness, subject, scale, rng),
        scale=scale,
    )


def _find_isolated_objects(gray: FloatMap, scale: float) -> FloatMap:
    """Select areas with more contrast than their surroundings, such as a boat on a lake."""
    contrast = blur_image(np.abs(gray - blur_image(gray, 4 * scale)), 5 * scale)
    return normalize_range(contrast - 1.5 * blur_image(contrast, 45 * scale), 0.005, 0.03)


def _find_texture(gray: FloatMap, scale: float) -> FloatMap:
    mean = blur_image(gray, 1.5 * scale)
    return normalize_range(blur_image(np.abs(gray - mean) / (mean + 0.15), 3 * scale), 0.03, 0.07)
