"""`sandpaint` for files: per-image masks, progress, logs, and auxiliary outputs."""

import dataclasses
import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from tqdm import tqdm

from painting2photo.config.sand import TRANSFER_METHODS, AnimationSettings, SandSettings
from painting2photo.config.sandpaint import SandpaintConfig
from painting2photo.errors import UserError
from painting2photo.io.batch_runner import ImageJobError
from painting2photo.io.masks import read_mask
from painting2photo.io.output_plan import ANIMATION_SUFFIX, STEPS_SUFFIX, Job
from painting2photo.io.resolution import copy_resolution
from painting2photo.sand.animation import write_sand_animation
from painting2photo.sand.layers import Scene
from painting2photo.sand.pipeline import SandPainting, paint_scene, prepare_scene
from painting2photo.sand.steps_grid import render_steps_grid
from painting2photo.sand.styles import BUILTIN_STYLES, load_style

VIDEO_SUFFIX = "pour.mp4"


class SandFileRenderer:
    """Renders and writes the jobs of one `sandpaint` command. Its methods are thread-safe."""

    def __init__(self, config: SandpaintConfig) -> None:
        self.config, self.style = config, load_style(config.style)
        self.shared_mask = read_mask(config.mask) if config.mask and not config.mask.is_dir() else None

    @property
    def uses_detector(self) -> bool:
        return self.config.mask is None and self.config.subject_kind == "dinov2"

    def get_extras(self) -> dict[str, bool]:
        """Return the suffix of each auxiliary output, and whether it is requested."""
        return {
            STEPS_SUFFIX: self.config.steps,
            ANIMATION_SUFFIX: self.config.animation_format == "gif",
            VIDEO_SUFFIX: self.config.animation_format == "mp4",
        }

    def get_result_settings(self) -> dict[str, object]:
        """Return the settings that affect the outputs, with each file as a `Path`."""
        config = self.config
        fields = *dataclasses.fields(SandSettings), *dataclasses.fields(AnimationSettings)
        names = {field.name for field in fields} - {"device", "edges", "vgg", "subject"}
        settings = {name: getattr(config, name) for name in names} | {
            "command": "sandpaint",
            "rect": config.rect,
            "alpha": config.content_weight,
            "style": config.style if config.style in BUILTIN_STYLES else Path(config.style),
            "edges.kind": config.edges.kind,
            "edges.threshold": config.edges.threshold,
            "edges.weights": _resolve_weights(config.edges.weights),
        }
        if config.method in TRANSFER_METHODS:
            settings |= {
                "vgg.name": config.vgg.architecture,
                "vgg.weights": _resolve_weights(config.vgg.weights),
            }
        if self.uses_detector:
            settings |= {
                "subject.kind": config.subject_kind,
                "subject.weights": _resolve_weights(config.subject.weights),
                "subject.probe": _resolve_weights(config.subject.probe),
            }
        return settings

    def render_jobs(self, device: str, jobs: list[Job], photos: list[Image.Image]) -> None:
        """Render a batch of exactly one job."""
        (job,), (photo,) = jobs, photos
        try:
            scene = prepare_scene(photo, self.config, self.config.rect, self._load_mask(job), job.source)
        except UserError as error:
            raise ImageJobError(f"{job.source}: {error}") from error
        painting = self._paint_with_progress(scene, self.config.get_output_size(photo.size), job, device)
        job.check_replaceable()
        if STEPS_SUFFIX in job.extras:
            job.write_extra(STEPS_SUFFIX, render_steps_grid(painting))
        for suffix in job.extras.keys() & {ANIMATION_SUFFIX, VIDEO_SUFFIX}:
            with _create_progress_bar() as bar:
                stamp = job.get_stamp(suffix).serialize()
                write_sand_animation(
                    painting, job.extras[suffix], self.config, stamp, lambda fraction, _: bar.update(fraction)
                )
        job.write_result(copy_resolution(photo, painting.image))

    def _load_mask(self, job: Job) -> np.ndarray | None:
        if self.shared_mask is not None or self.config.mask is None:
            return self.shared_mask
        if job.mask is None:
            name = job.target.relative_to(self.config.output).with_suffix("").as_posix()
            raise UserError(f"no mask named {name} in {self.config.mask}")
        return read_mask(job.mask)

    def _paint_with_progress(
        self, scene: Scene, size: tuple[int, int], job: Job, device: str
    ) -> SandPainting:
        loss_name = "loss/strokes" if self.config.method == "strokes" else "loss/transfer"
        steps = itertools.count(1)
        with _create_progress_bar() as bar, _open_job_loggers(self.config, job) as loggers:

            def report_progress(fraction: float, losses: Any) -> None:
                bar.update(fraction)
                if losses is not None:
                    step = next(steps)
                    for logger in loggers:
                        logger.log_metrics({loss_name: float(losses.mean())}, step)

            painting = paint_scene(
                scene, self.style, dataclasses.replace(self.config, device=device), size, report_progress
            )
            for logger in loggers:
                logger.log_image_grid("steps", render_steps_grid(painting), next(steps))
        return painting


def _create_progress_bar() -> tqdm:
    # The total exceeds 1, because the reported fractions are rounded.
    return tqdm(
        total=1.001,
        bar_format="{percentage:3.0f}%|{bar}| {remaining} left",
        leave=False,
        delay=1.5,
        disable=None,
    )


def _resolve_weights(source: str | None) -> Path | str | None:
    """A `Path` for a local file; a model hub name stays a string."""
    return Path(source) if source and Path(source).is_file() else source


@contextmanager
def _open_job_loggers(config: SandpaintConfig, job: Job) -> Iterator[list[Any]]:
    """One run for each image."""
    if config.logger == "none":
        yield []
        return
    from painting2photo.config.logger import LoggerConfig
    from painting2photo.config.serialization import convert_to_container
    from painting2photo.loggers.builder import open_loggers

    directory = config.output / "logs" / f"{job.target.name}-{datetime.now():%Y%m%d-%H%M%S-%f}"
    with open_loggers(
        LoggerConfig(config.logger), directory, f"sand {config.method}", convert_to_container(config), 0
    ) as loggers:
        yield loggers
