"""The paper's five layers: the photo, its subject, and three smoothed copies, each with its edge map."""

from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from painting2photo.config.sand import Edges
from painting2photo.sand.edges import compute_gradient_magnitude, detect_edges
from painting2photo.sand.image_ops import (
    REFERENCE_SIDE,
    FloatMap,
    blur_image,
    convert_to_gray,
    normalize_range,
)
from painting2photo.sand.subject.box import Box, rasterize_box

KERNEL_SIZES = (5, 9, 13)
SUBJECT_LAYER_INDEX = 1


@dataclass(frozen=True)
class Scene:
    """A photo at the working size, and its subject."""

    image: np.ndarray
    """uint8 RGB."""
    mask: FloatMap
    clipped_border: FloatMap
    """1 near where the mask ends only because the rectangle does."""
    confidence: float
    """How strongly to separate the subject: 1 if the user marked it, and 0 if there is none."""
    base_layers: dict[int, FloatMap] = field(default_factory=dict, init=False, repr=False)
    """Results of `render_base_layer` by seed, for repeated previews of one scene."""

    @cached_property
    def smoothed_images(self) -> list[np.ndarray]:
        return [apply_closing_and_opening(self.image, size) for size in KERNEL_SIZES]

    @property
    def has_subject(self) -> bool:
        return bool(self.mask.any())

    @property
    def scale(self) -> float:
        """The long side, relative to `REFERENCE_SIDE`."""
        return max(self.mask.shape) / REFERENCE_SIDE


def create_scene(image: np.ndarray, mask: FloatMap, box: Box | None, confidence: float) -> Scene:
    """`box` is the user's rectangle, if any."""
    clipped_border = _find_clipped_border(image, mask, box) if box else np.zeros_like(mask)
    return Scene(image, mask, clipped_border, confidence)


def _find_clipped_border(image: np.ndarray, mask: FloatMap, box: Box) -> FloatMap:
    scale = max(mask.shape) / REFERENCE_SIDE
    box_mask = rasterize_box(box, mask.shape).astype(np.float32)
    is_on_border = (blur_image(box_mask, 3 * scale + 1) < 0.9) & (mask > 0.5)
    # A tight rectangle also touches the subject's true outline, where the photo has an edge.
    gradient = compute_gradient_magnitude(blur_image(convert_to_gray(image), scale))
    is_flat = blur_image(gradient, 2 * scale) < 0.05
    return normalize_range(blur_image((is_on_border & is_flat).astype(np.float32), 16 * scale), 0.005, 0.04)


@dataclass(frozen=True)
class Layers:
    """Five uint8 RGB images, their edge maps, and their weights."""

    images: list[np.ndarray]
    edges: list[FloatMap]
    weights: list[float]
    """They sum to 1. A dropped layer has 0."""

    def blend_edges(self) -> FloatMap:
        """Return the weighted sum. Morphology adds false edges, so its edges count only near real ones."""
        original, subject, *smoothed = (
            weight * edges for weight, edges in zip(self.weights, self.edges, strict=True)
        )
        return original + subject + sum(smoothed) * cv2.dilate(self.edges[0], np.ones((3, 3), np.uint8))


def apply_closing_and_opening(image: np.ndarray, kernel_size: int) -> np.ndarray:
    """Smooth `image` morphologically, with a square kernel."""
    kernel = np.ones((kernel_size, kernel_size), np.uint8)
    return cv2.morphologyEx(cv2.morphologyEx(image, cv2.MORPH_CLOSE, kernel), cv2.MORPH_OPEN, kernel)


def build_layers(scene: Scene, config: Edges, blend: list[float]) -> Layers:
    """Detect the edges of the five layers. `blend` holds their weights, before normalization."""
    image, mask = scene.image, scene.mask
    rgb_mask = cv2.cvtColor((255 * mask).astype(np.uint8), cv2.COLOR_GRAY2RGB)
    subject_image = cv2.multiply(image, rgb_mask, scale=1 / 255)
    smoothed_images = scene.smoothed_images
    # The outline comes from the mask, so that a dark subject keeps it against black.
    outline = normalize_range(compute_gradient_magnitude(blur_image(mask, scene.scale)), 0.2, 0.45)
    subject_edges = np.maximum(detect_edges(image, config, mask) * mask, outline * (1 - scene.clipped_border))
    edges = [detect_edges(image, config), subject_edges]
    edges += [detect_edges(smoothed, config) for smoothed in smoothed_images]
    weights = list(blend)
    weights[SUBJECT_LAYER_INDEX] *= scene.confidence
    if not any(weights):
        weights[0] = 1
    return Layers(
        [image, subject_image, *smoothed_images], edges, [weight / sum(weights) for weight in weights]
    )
