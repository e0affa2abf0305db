"""The work of the analyze command, without Hydra. torch is imported only if an image needs analysis."""

import dataclasses
import logging
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from PIL import Image

from painting2photo.analysis.exports import AnalyzedScan
from painting2photo.analysis.records import check_record_replaceable, read_current_analysis, write_scan_files
from painting2photo.analysis.summary_files import (
    IMAGE_DIRECTORY_NAME,
    check_summaries_replaceable,
    list_stale_records,
    write_summaries,
)
from painting2photo.config.analyze import RAW, AnalysisSettings, AnalyzeConfig
from painting2photo.errors import UserError, require
from painting2photo.inference.catalog import PRETRAINED_DIRECTORY, find_model
from painting2photo.io.atomic import lock_directory
from painting2photo.io.batch_runner import ImageJobError, run_jobs
from painting2photo.io.output_plan import Job, plan_outputs
from painting2photo.io.reader import list_pages

log = logging.getLogger(__name__)
PROBE_TASKS = {"genre_probe": "genre", "classifier": "motif", "bird_probe": "bird", "region_probe": "regions"}


def analyze_files(config: AnalyzeConfig) -> tuple[list[Job], int]:
    """Analyze the unfinished images of `config.input`, and write the summary files of all finished ones.

    The summary files are written after an interruption too.

    Returns:
        A job for each image, and the number that failed. Each failure is named on standard error.

    Raises:
        ValueError: If a setting is invalid, or an output file holds another result.
    """
    jobs = _plan_jobs(config)
    with lock_directory(config.output):
        try:
            failure_count = 0 if all(job.done for job in jobs) else _run_analyzer(config, jobs)
        finally:
            if scans := _collect_scans(config, jobs):
                check_summaries_replaceable(config, jobs)
                write_summaries(config, scans, _list_missing_files(config, jobs, scans))
    if stale_paths := list_stale_records(config, jobs):
        log.info(f"Kept earlier results that match no input: {len(stale_paths)}, such as {stale_paths[0]}")
    return jobs, failure_count


def _plan_jobs(config: AnalyzeConfig) -> list[Job]:
    require(not config.output.is_file(), f"output={config.output} is a file: name a directory")
    image_directory = config.output / IMAGE_DIRECTORY_NAME
    jobs = plan_outputs(
        config.input, image_directory, "jpg", config.overwrite, config=_describe_settings(config)
    )
    jobs = [
        dataclasses.replace(job, done=job.done and read_current_analysis(job) is not None) for job in jobs
    ]
    for job in jobs:
        if not job.done:
            check_record_replaceable(job)
    check_summaries_replaceable(config, jobs)
    return jobs


def _describe_settings(settings: AnalysisSettings) -> dict[str, object]:
    """Return all that affects a result. A file is given as a Path, so that its content is hashed."""
    description: dict[str, object] = {"command": "analyze", "view": settings.view, "tiles": settings.tiles}
    for setting in "detector", "backbone", *PROBE_TASKS:
        value = getattr(settings, setting)
        if value is None and setting in PROBE_TASKS:
            value = PRETRAINED_DIRECTORY / "probes" / f"{PROBE_TASKS[setting]}.safetensors"
        description[setting] = Path(value) if value and Path(value).is_file() else value and str(value)
    if settings.view != RAW:
        description["model"] = find_model(settings.model)
    return description


def _run_analyzer(settings: AnalysisSettings, jobs: list[Job]) -> int:
    from painting2photo.analysis.analyzer import Analyzer

    analyzer = Analyzer(settings)

    def analyze_batch(batch: list[Job], images: list[Image.Image]) -> None:
        (job,), (image,) = batch, images
        try:
            write_scan_files(job, image, analyzer.analyze_decoded_image(image))
        except UserError as error:
            raise ImageJobError(f"{job.source}: {error}") from error

    return run_jobs(jobs, [analyze_batch], keeps_size=False)


def _collect_scans(config: AnalyzeConfig, jobs: Sequence[Job]) -> list[AnalyzedScan]:
    root = _get_input_root(config)
    list_cached_pages = cache(list_pages)
    scans = []
    for job in jobs:
        if analysis := read_current_analysis(job):
            page = None if job.page is None else list_cached_pages(job.source).index(job.page) + 1
            paths = job.source.relative_to(root), job.target.relative_to(config.output)
            scans.append(AnalyzedScan(paths[0], page, paths[1], analysis))
    return scans


def _list_missing_files(
    config: AnalyzeConfig, jobs: Sequence[Job], scans: Sequence[AnalyzedScan]
) -> list[Path]:
    """Return the relative paths of the inputs that have an image with no result."""
    root, overlays = _get_input_root(config), {config.output / scan.overlay for scan in scans}
    return sorted({job.source.relative_to(root) for job in jobs if job.target not in overlays})


def _get_input_root(config: AnalyzeConfig) -> Path:
    return config.input if config.input.is_dir() else config.input.parent
