"""The `sandpaint` command: plan the outputs, and render them on one or more threads."""

from contextlib import nullcontext
from functools import partial
from importlib import import_module

from painting2photo.cli.console import configure_logging, print_batch_summary
from painting2photo.cli.runner import parse_device_list, pause_garbage_collection
from painting2photo.config.sand import TRANSFER_METHODS
from painting2photo.config.sandpaint import SandpaintConfig
from painting2photo.errors import require
from painting2photo.io.batch_runner import MAX_CONCURRENT_PIXELS, run_jobs
from painting2photo.io.discovery import MAX_THREADS
from painting2photo.io.output_plan import plan_outputs
from painting2photo.io.signals import exit_on_sigterm
from painting2photo.loggers.lightning_output import silence_lightning
from painting2photo.sand.file_renderer import SandFileRenderer

WORKING_PIXEL_COST = 12
"""The memory for a pixel of the working image, relative to a pixel of the input or output."""


def run_sandpaint(config: SandpaintConfig) -> None:
    """Write a sand painting of each image in `config.input` to `config.output`."""
    configure_logging()
    renderer = SandFileRenderer(config)
    extras, settings = renderer.get_extras(), renderer.get_result_settings()
    jobs = plan_outputs(
        config.input, config.output, config.format, config.overwrite, extras, settings, config.mask
    )
    if config.method in TRANSFER_METHODS and not all(job.done for job in jobs):
        print(f"Painting by style transfer, with method={config.method}", flush=True)
        with pause_garbage_collection():
            import_module("painting2photo.sand.module")
        silence_lightning()
    if renderer.uses_detector and not all(job.done for job in jobs):
        with pause_garbage_collection():  # A failed download stops the command once, not once for each image.
            import_module("painting2photo.sand.subject.detector").load_detector(config.subject)
    workers = [partial(renderer.render_jobs, device) for device in parse_device_list(config.device)]
    require(len(workers) == 1 or config.logger != "wandb", "logger=wandb needs one device: use logger=csv")
    # Style transfer and the video encoder use every core on their own.
    if config.method not in TRANSFER_METHODS and config.logger == "none" and not config.animation_format:
        job_pixels = max((config.output_size or 0) ** 2, WORKING_PIXEL_COST * config.size**2)
        memory_limit = max(MAX_CONCURRENT_PIXELS // job_pixels, 1)
        workers = workers[:1] * min(MAX_THREADS, len(jobs), memory_limit)
    # A single worker runs on this thread, so exiting closes its loggers.
    with exit_on_sigterm() if len(workers) == 1 else nullcontext():
        failure_count = run_jobs(jobs, workers)
    print_batch_summary(jobs, failure_count, config.output)
