"""Multithreaded processing of image jobs in bounded memory. A damaged file does not stop the other jobs."""

import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import batched
from typing import NamedTuple

from PIL import Image
from tqdm import tqdm

from painting2photo.errors import UserError
from painting2photo.io.output_plan import Job
from painting2photo.io.reader import read_image, read_stored_size
from painting2photo.io.writer import check_format_limit

MAX_CONCURRENT_PIXELS = 64_000_000
"""The limit on the pixels of all running batches. A larger image is processed alone."""
MAX_BATCH_PIXELS = MAX_CONCURRENT_PIXELS // 8

type Renderer = Callable[[list[Job], list[Image.Image]], None]
"""Processes the decoded images of a batch of jobs, and writes their output files."""
type ErrorHandler = Callable[[UserError], None]


class ImageJobError(UserError):
    """Raised by a renderer for an error in one job that need not stop the others."""


class _JobBatch(NamedTuple):
    jobs: list[Job]
    pixel_count: int


def run_jobs(
    jobs: list[Job], renderers: Sequence[Renderer], batch_size: int = 1, keeps_size: bool = True
) -> int:
    """Run the jobs that are not done, up to `batch_size` in each call. Return the number that failed.

    Each renderer has a thread that decodes, renders and encodes its own batch, so I/O overlaps computation.
    With `keeps_size`, a target has the size of its source, which is checked against the limit of its format.
    """
    idle_renderers = list(renderers)
    errors = []

    def report_error(error: UserError) -> None:
        errors.append(error)
        tqdm.write(f"error: {error}", sys.stderr)

    def process_batch(batch: _JobBatch) -> int:
        readable_jobs, images = _read_images(batch.jobs, report_error)
        renderer = idle_renderers.pop()
        try:
            if readable_jobs:
                renderer(readable_jobs, images)
        except ImageJobError as error:
            report_error(error)
        finally:
            idle_renderers.append(renderer)
        return len(batch.jobs)

    batches = _group_jobs_by_size([job for job in jobs if not job.done], batch_size, keeps_size, report_error)
    finished_count = len(errors) + sum(job.done for job in jobs)
    with tqdm(total=len(jobs), initial=finished_count, unit=" images", disable=len(jobs) < 2) as progress_bar:
        if len(renderers) == 1:  # On the calling thread, where Ctrl-C interrupts it immediately.
            for batch in batches:
                progress_bar.update(process_batch(batch))
        else:
            _process_concurrently(batches, process_batch, len(renderers), progress_bar)
    return len(errors)


def _process_concurrently(
    batches: list[_JobBatch], process_batch: Callable[[_JobBatch], int], thread_count: int, progress_bar: tqdm
) -> None:
    running_pixels: dict[Future[int], int] = {}

    def has_capacity(batch: _JobBatch) -> bool:
        total_pixels = sum(running_pixels.values()) + batch.pixel_count
        return len(running_pixels) < thread_count and total_pixels <= MAX_CONCURRENT_PIXELS

    def wait_for_batch() -> None:
        for future in wait(running_pixels, return_when=FIRST_COMPLETED).done:
            del running_pixels[future]
            progress_bar.update(future.result())

    with ThreadPoolExecutor(thread_count) as executor:
        for batch in batches:
            while running_pixels and not has_capacity(batch):
                wait_for_batch()
            running_pixels[executor.submit(process_batch, batch)] = batch.pixel_count
        while running_pixels:
            wait_for_batch()


def _read_images(jobs: list[Job], report_error: ErrorHandler) -> tuple[list[Job], list[Image.Image]]:
    """Return the jobs whose source can be decoded, and their images."""
    readable_jobs, images = [], []
    for job in jobs:
        try:
            images.append(read_image(job.source, page=job.page))
        except UserError as error:
            report_error(error)
        else:
            readable_jobs.append(job)
    return readable_jobs, images


def _group_jobs_by_size(
    jobs: list[Job], batch_size: int, keeps_size: bool, report_error: ErrorHandler
) -> list[_JobBatch]:
    """Return batches of images of equal size. Only the file headers are read."""
    jobs_by_size: dict[tuple[int, int], list[Job]] = defaultdict(list)
    for job in jobs:
        try:
            size = read_stored_size(job.source, job.page)
        except UserError as error:
            report_error(error)
        else:
            if keeps_size:
                check_format_limit(job.target, size)
            jobs_by_size[size].append(job)
    batches = []
    for (width, height), same_size_jobs in jobs_by_size.items():
        job_count = max(min(batch_size, MAX_BATCH_PIXELS // (width * height)), 1)
        for batch_jobs in batched(same_size_jobs, job_count, strict=False):
            batches.append(_JobBatch(list(batch_jobs), len(batch_jobs) * width * height))
    return batches
