"""Translation of image files, on several threads and devices."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

import torch
from PIL import Image, ImageOps

from painting2photo.config.translate import TranslateConfig
from painting2photo.errors import UserError
from painting2photo.inference.model_file import load_model
from painting2photo.inference.translator import Translator
from painting2photo.io.batch_runner import ImageJobError, run_jobs
from painting2photo.io.discovery import MAX_THREADS
from painting2photo.io.image_ops import make_image_grid
from painting2photo.io.output_plan import COMPARE_SUFFIX, Job
from painting2photo.io.rects import clip_rect
from painting2photo.networks.generators.mixture import MixtureGenerator
from painting2photo.performance.devices import choose_device

CPU_BATCH_SIZE = 2
ACCELERATOR_BATCH_SIZE = 16
MAX_PREVIEW_PIXELS = 4_000_000
MAX_PREVIEW_SIDE = 16_000
MAX_SIDE_BY_SIDE_ASPECT_RATIO = 2
"""The two previews of a wider image are stacked vertically."""


def translate_files(config: TranslateConfig, jobs: list[Job], device_names: Sequence[str]) -> int:
    """Run `jobs` with one copy of the model on each device. Return the number of unreadable images."""
    devices = [choose_device(name) for name in device_names]
    translators = [
        Translator(
            load_model(config.model),
            config.direction,
            config.scale,
            config.strength,
            device,
            regions=config.regions,
            crop=config.crop,
            rect=config.rect,
            region_probe=config.region_probe,
            region_backbone=config.region_backbone,
        )
        for device in devices
    ]
    selected_models: list[str] = []
    for translator in translators:
        if isinstance(translator.generator, MixtureGenerator):
            translator.generator.record_selections(selected_models)
    batch_size = CPU_BATCH_SIZE if torch.device(devices[0]).type == "cpu" else ACCELERATOR_BATCH_SIZE
    if config.rect is not None:
        batch_size = 1  # An image that the rect misses must not fail the others of its batch.

    # Small convolutions parallelize poorly, so each core processes its own images.
    core_count = torch.get_num_threads()
    thread_count = max(min(core_count, len(jobs), MAX_THREADS), len(translators))
    renderers = [
        partial(_render_jobs, translators[index % len(translators)]) for index in range(thread_count)
    ]
    torch.set_num_threads(max(core_count // thread_count, 1))
    try:
        failure_count = run_jobs(jobs, renderers, batch_size)
    finally:
        torch.set_num_threads(core_count)
    if selected_models:
        counts = ", ".join(f"{name} ({count})" for name, count in Counter(selected_models).most_common())
        print(f"Models chosen, by image count: {counts}")
    return failure_count


def _render_jobs(translator: Translator, jobs: list[Job], images: list[Image.Image]) -> None:
    if translator.rect is not None:
        try:
            clip_rect(translator.rect, images[0].size)
        except UserError as error:
            raise ImageJobError(f"{jobs[0].source}: {error}") from error
    # The translation overwrites `images`, so their previews are created first.
    input_previews = [
        _create_preview(image) if job.extras else None for job, image in zip(jobs, images, strict=True)
    ]
    results = translator.translate_in_place(images)
    for job, input_preview, result in zip(jobs, input_previews, results, strict=True):
        job.check_replaceable()
        if input_preview is not None:
            job.write_extra(COMPARE_SUFFIX, _create_comparison(input_preview, _create_preview(result)))
        job.write_result(result)


def _create_comparison(before: Image.Image, after: Image.Image) -> Image.Image:
    if after.size != before.size:  # With crop=true.
        after = ImageOps.pad(after, before.size, color="white")
    if before.width > MAX_SIDE_BY_SIDE_ASPECT_RATIO * before.height:
        return make_image_grid([[before], [after]])
    return make_image_grid([[before, after]])


def _create_preview(image: Image.Image) -> Image.Image:
    area_ratio = MAX_PREVIEW_PIXELS / (image.width * image.height)
    ratio = min(area_ratio**0.5, MAX_PREVIEW_SIDE / max(image.size), 1)
    width, height = (max(round(side * ratio), 1) for side in image.size)
    return image.resize((width, height), reducing_gap=2)
