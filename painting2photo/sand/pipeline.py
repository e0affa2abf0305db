"""The five methods, from a photo to its sand painting."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from painting2photo.config.sand import ProgressCallback, SandSettings, ignore_progress, scale_progress
from painting2photo.errors import require
from painting2photo.sand.composition import compose_lightness, render_base_layer
from painting2photo.sand.grain import resize_with_grain
from painting2photo.sand.image_ops import (
    blend_values,
    blur_image,
    convert_to_gray,
    normalize_range,
    resize_array,
)
from painting2photo.sand.layers import Layers, Scene, build_layers, create_scene
from painting2photo.sand.rendering import SandShader, compute_grain_fraction, render_plan
from painting2photo.sand.segmentation import find_subject
from painting2photo.sand.strokes.guide import build_guide
from painting2photo.sand.strokes.planner import plan_strokes
from painting2photo.sand.strokes.stroke import StrokePlan
from painting2photo.sand.styles import Style
from painting2photo.sand.subject.box import convert_rect_to_box

log = logging.getLogger(__name__)

PLANNING_COST = 3
"""The time to plan a working pixel, relative to the time to render an output pixel."""


@dataclass(frozen=True)
class SandPainting:
    """A result, and the stages that led to it."""

    image: Image.Image
    scene: Scene
    layers: Layers
    stages: list[np.ndarray]
    """At the working size: the five transfers for `paper`, otherwise lightness maps."""
    style: Style
    config: SandSettings
    plan: StrokePlan | None = None
    """The strokes of `method=strokes`."""


def prepare_scene(
    photo: Image.Image,
    config: SandSettings,
    rect: Sequence[int] | None = None,
    mask: np.ndarray | None = None,
    name: object = "the photo",
) -> Scene:
    """Resize `photo` to the working size and segment its subject. `name` identifies it in a warning."""
    require(rect is None or mask is None, "give rect or mask, not both")
    ratio = config.size / max(photo.size)
    width, height = (max(round(side * ratio), 1) for side in photo.size)
    image = np.asarray(photo.resize((width, height), Image.Resampling.BICUBIC, reducing_gap=2))
    box = None if rect is None else convert_rect_to_box(rect, photo.size)
    if mask is None:
        soft_mask, confidence = find_subject(image, box, config)
    else:
        require(
            mask.ndim == 2
            and abs(mask.shape[1] / photo.width - mask.shape[0] / photo.height) * min(photo.size) <= 2,
            f"the mask is {'x'.join(map(str, mask.shape[::-1]))}: it must have the shape of the "
            f"{photo.width}x{photo.height} photo",
        )
        soft_mask = normalize_range(
            blur_image(resize_array((mask > 0) * np.uint8(255), image.shape) / np.float32(255), 0.8), 0.2, 0.8
        )
        confidence = float(soft_mask.any())
    if not soft_mask.any():
        log.warning(
            f"No subject found in {name}, so the whole scene is drawn alike. Mark one with rect= or mask=."
        )
    return create_scene(image, soft_mask, box, confidence)


def paint_scene(
    scene: Scene,
    style: Style,
    config: SandSettings,
    size: tuple[int, int],
    report: ProgressCallback = ignore_progress,
) -> SandPainting:
    """Paint `scene` by `config.method`. The result's width and height are `size`."""
    layers = build_layers(scene, config.edges, config.blend)
    plan = None
    if config.method == "strokes":
        planning_work = PLANNING_COST * scene.mask.size
        planning_fraction = planning_work / (planning_work + size[0] * size[1])
        guide = build_guide(scene, layers, config.seed)
        plan, stages = plan_strokes(guide, config.seed, scale_progress(report, planning_fraction))
        shader = SandShader(size, style, config.grain, compute_grain_fraction(size, config.dpi), config.seed)
        image = render_plan(plan, shader, scale_progress(report, 1 - planning_fraction))
    else:
        result, stages = _compute_raster_result(scene, layers, style, config, report)
        # An RGB result of style transfer has its own grain, unless it is enlarged.
        has_grain = result.ndim == 3 and max(size) <= config.size
        image = resize_with_grain(result, size, style, 0 if has_grain else config.grain, config.seed)
    if config.dpi:
        image.info["dpi"] = config.dpi, config.dpi
    return SandPainting(image, scene, layers, stages, style, config, plan)


def _compute_raster_result(
    scene: Scene, layers: Layers, style: Style, config: SandSettings, report: ProgressCallback
) -> tuple[np.ndarray, list[np.ndarray]]:
    """Return the result of a method other than strokes at the working size, and its stages."""
    if config.method in ("instant", "lightbox"):
        if config.seed not in scene.base_layers:
            scene.base_layers[config.seed] = render_base_layer(scene, config.seed)
        base, edges = scene.base_layers[config.seed], layers.blend_edges()
        lightness = compose_lightness(base, edges, style)
        stages = [base, 1 - edges, lightness]
        if config.method == "instant":
            report(1, None)
            return lightness, stages

    from painting2photo.sand.module import transfer_style  # Imports torch and Lightning.

    if config.method == "lightbox":
        stages += transfer_style([lightness], [lightness], style, config, report)
    elif config.method == "plain":
        start = _create_initial_image(convert_to_gray(scene.image), style, config.seed)
        stages = transfer_style([scene.image / np.float32(255)], [start], style, config, report)
    else:
        indices = np.flatnonzero(layers.weights)
        drawings = [1 - layers.edges[index] for index in indices]
        contents = [np.dstack([drawing] * 3) for drawing in drawings]
        starts = [
            _create_initial_image(blend_values(0.05, 0.7, drawing), style, config.seed)
            for drawing in drawings
        ]
        stages = transfer_style(contents, starts, style, config, report)
        return np.average(stages, 0, np.take(layers.weights, indices)).astype(np.float32), stages
    return stages[-1], stages


def _create_initial_image(lightness: np.ndarray, style: Style, seed: int) -> np.ndarray:
    """Color noisy `lightness`. All layers get the same noise, so that blending keeps their texture."""
    noise = np.random.default_rng(seed).standard_normal(lightness.shape, np.float32)
    noisy_lightness = lightness + 0.03 * blur_image(noise, 0.7) + 0.3 * blur_image(noise, 6)
    return style.apply_ramp(noisy_lightness) / np.float32(255)
