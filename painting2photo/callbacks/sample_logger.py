"""Grids of sample translations during training, and a warning when they show a known failure mode."""

import logging
from pathlib import Path
from typing import Any

import numpy as np
import pytorch_lightning as pl
from PIL import Image

from painting2photo.data.image_cache import ImageCache
from painting2photo.inference.translator import Translator
from painting2photo.io.image_ops import crop_center_square, make_image_grid, sample_evenly
from painting2photo.io.writer import write_image

SAMPLE_COLUMN_COUNT = 8
MIN_MEAN_CHANGE = 4
"""Between an input and its translation, in 8-bit levels."""
MIN_STD_RATIO = 0.1
"""The outputs' standard deviation across images, over that of the inputs."""
MIN_LUMINANCE_CORRELATION = -0.3

log = logging.getLogger(__name__)


class SampleLogger(pl.Callback):
    """Writes and logs an image grid: for each direction, a row of inputs above their translations.

    Args:
        sources: The input images of each direction.
        directory: The directory for the grids.
        interval: The number of steps between grids; 0 writes one only at the end.
    """

    def __init__(self, sources: dict[str, ImageCache], directory: Path, interval: int) -> None:
        self.sources = sources
        self.directory = directory
        self.interval = interval

    def on_train_batch_end(self, trainer: pl.Trainer, pl_module: Any, *_: Any) -> None:
        step = trainer.global_step
        is_due = trainer.should_stop or (self.interval and step % self.interval == 0)
        if not is_due or pl_module.stop_requested:
            return
        model = pl_module.get_trained_model()
        rows = []
        for direction in model.generators:
            cache = self.sources[direction]
            indices = sample_evenly(range(len(cache)), SAMPLE_COLUMN_COUNT)
            inputs = [crop_center_square(cache.get_image(index), model.scale) for index in indices]
            outputs = Translator(model, direction, device=pl_module.device).translate_working_images(inputs)
            rows += [inputs, outputs]
            if diagnosis := diagnose_samples(inputs, outputs):
                log.warning(f"Step {step}, {direction}: {diagnosis}")
        grid = make_image_grid(rows)
        write_image(grid, self.directory / f"step-{step:07}.jpg")
        for logger in pl_module.loggers:
            logger.log_image_grid("samples", grid, step)


def diagnose_samples(inputs: list[Image.Image], outputs: list[Image.Image]) -> str | None:
    """Describe the failure mode that `outputs` show, or return None. All images have one size."""
    input_pixels, output_pixels = np.array(inputs, np.float32), np.array(outputs, np.float32)
    if np.abs(output_pixels - input_pixels).mean() < MIN_MEAN_CHANGE:
        return "the generator copies its input. Lower loss.beta, loss.gamma or loss.structure if it persists."
    if output_pixels.std(0).mean() < MIN_STD_RATIO * input_pixels.std(0).mean():
        return "the generator has collapsed: it gives nearly the same image for every input."
    input_luminance, output_luminance = _center_luminance(input_pixels), _center_luminance(output_pixels)
    covariance = (input_luminance * output_luminance).mean()
    if covariance < MIN_LUMINANCE_CORRELATION * input_luminance.std() * output_luminance.std():
        return "the generator inverts light and dark. Raise loss.beta or loss.colour if it persists."
    return None


def _center_luminance(pixels: np.ndarray) -> np.ndarray:
    """Map (count, height, width, 3) `pixels` to their channel means, minus each image's mean."""
    return pixels.mean(3) - pixels.mean((1, 2, 3))[:, None, None]
