"""Ancient Chinese paintings to photos, and photos to sand paintings."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from painting2photo.config.sand import (
    AnimationSettings,
    Edges,
    ProgressCallback,
    SandSettings,
    Subject,
    Vgg,
    ignore_progress,
    scale_progress,
)

if TYPE_CHECKING:
    from collections.abc import Sequence

    import numpy as np
    from PIL import Image

    from painting2photo.inference.translator import Translator

__all__ = ["AnimationSettings", "Edges", "SandSettings", "Subject", "Vgg", "load", "sand_paint"]


def load(
    model: str | Path = "auto",
    *,
    direction: str = "to_photo",
    scale: int | None = None,
    strength: float = 1.0,
    device: str = "cpu",
    regions: bool | None = None,
    crop: bool = False,
    rect: Sequence[int] | None = None,
) -> Translator:
    """Return a callable that translates PIL images, arrays and tensors. It is also a torchvision transform.

    Args:
        model: "auto", which chooses by each image's genre and downloads DINOv2 once; "flower", "bird" or
            "landscape", which download nothing; a run directory, a model file, or a CycleGAN `.pth` file.
        direction: "to_photo", or "to_painting" with a two-way model.
        scale: The short side, in pixels, at which the generator runs. None means the training scale.
        strength: The blend factor, from 0 (the input) to 1 (the translation).
        device: A torch device name, or "auto". The default is safe in DataLoader workers.
        regions: Whether to keep a scan's mount, and to remove its inscriptions and seals. None does so with
            a model that uses DINOv2 anyway, and where `crop` needs it.
        crop: Whether to return the painting area alone.
        rect: The painting area, as [x, y, width, height] in pixels, instead of the detected one.

    Raises:
        ValueError: If an argument is invalid, or the model cannot be read.
    """
    from painting2photo.inference.model_file import load_model
    from painting2photo.inference.translator import Translator
    from painting2photo.performance.devices import choose_device

    return Translator(
        load_model(model),
        direction,
        scale,
        strength,
        choose_device(device),
        regions=regions,
        crop=crop,
        rect=rect,
    )


def sand_paint(
    photo: Image.Image | str | Path,
    settings: SandSettings | None = None,
    *,
    rect: Sequence[int] | None = None,
    mask: np.ndarray | str | Path | None = None,
    animation: str | Path | None = None,
    animation_settings: AnimationSettings | None = None,
    report: ProgressCallback = ignore_progress,
) -> Image.Image:
    """Return `photo` as a sand painting: the image that the `sandpaint` command writes.

    Args:
        photo: A PIL image, or the path of a single-page image file.
        settings: The method, style and parameters. None means the command's defaults.
        rect: The subject's bounding box, as [x, y, width, height] in pixels.
        mask: An image file or a (height, width) array that is nonzero on the subject. Without `rect` or
            `mask`, the subject is detected automatically.
        animation: A path ending in .mp4 or .gif, at which to save the painting being made.
        animation_settings: Its duration, frame rate and size.
        report: Called as `report(fraction, losses)`, with fractions that sum to 1. Raise from it to cancel.

    Raises:
        ValueError: If an argument is invalid, or a file cannot be read.
    """
    from painting2photo.io.masks import read_mask
    from painting2photo.io.reader import normalize_image, read_image
    from painting2photo.io.resolution import copy_resolution
    from painting2photo.io.sources import require_single_page
    from painting2photo.sand.animation import check_animation_path, write_sand_animation
    from painting2photo.sand.pipeline import paint_scene, prepare_scene
    from painting2photo.sand.styles import load_style

    settings = settings or SandSettings()
    if animation:
        check_animation_path(Path(animation))
    if isinstance(photo, str | Path):
        require_single_page(Path(photo))
        image = read_image(Path(photo))
    else:
        image = normalize_image(photo)
    if isinstance(mask, str | Path):
        mask = read_mask(Path(mask))
    scene = prepare_scene(image, settings, rect, mask)
    style, size = load_style(settings.style), settings.get_output_size(image.size)
    painting_fraction = 0.2 if animation else 1.0
    painting = paint_scene(scene, style, settings, size, scale_progress(report, painting_fraction))
    if animation:
        report_frames = scale_progress(report, 1 - painting_fraction)
        write_sand_animation(painting, Path(animation), animation_settings, report=report_frames)
    return copy_resolution(image, painting.image)
