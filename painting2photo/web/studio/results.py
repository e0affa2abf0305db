"""The names and files of downloads."""

import hashlib
import re
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from PIL import Image
from pydantic import BaseModel

from painting2photo.config.sand import ProgressCallback, scale_progress
from painting2photo.errors import UserError
from painting2photo.io.writer import LONGEST_SIDE, write_image
from painting2photo.web.studio.file_store import FileStore, StoredFile
from painting2photo.web.studio.jobs import Job, JobResult

LOSSY_SUFFIXES = (".jpg", ".jpeg", ".heic")
DIGEST_LENGTH = 6


class ImageRequest(BaseModel):
    """A request about the upload whose id is `image`. `rect` is [x, y, width, height] in its pixels."""

    image: str
    rect: tuple[int, int, int, int] | None = None


class RenderedImage(NamedTuple):
    """A result, the stem of its download's name, and further JSON values for the page."""

    image: Image.Image
    stem: str
    details: JobResult


type Renderer[R] = Callable[[R, Job, ProgressCallback], RenderedImage]


def format_result_stem(source: StoredFile, request: ImageRequest, *labels: str) -> str:
    """Return a stem such as scroll-photo-bird-3fa2c1, whose digest differs with the request's settings."""
    digest = hashlib.sha256(request.model_dump_json(exclude={"image"}).encode()).hexdigest()
    safe_labels = [re.sub(r"\W+", "_", label).strip("_") for label in labels]
    # An upload's name is the client's text, and must not add directories to an archive.
    source_stem = Path(source.name.replace("\\", "/")).stem
    return "-".join([source_stem, *safe_labels, digest[:DIGEST_LENGTH]])


def save_image[R: ImageRequest](files: FileStore, render: Renderer[R], request: R, job: Job) -> JobResult:
    """Render `request` to a file that the page can view and download."""
    rendered = render(request, job, job.report_progress)
    file = _write_result(rendered, files.get_file(request.image), job)
    files.cache_image(file, rendered.image)
    return {"id": file.id, "name": file.name, "size": file.size, **rendered.details}


def save_archive[R: ImageRequest](
    files: FileStore, render: Renderer[R], requests: Sequence[R], label: str, job: Job
) -> JobResult:
    """Render `requests` into one ZIP file. A repeated name gets a number."""
    archive_file = job.create_file(f"{len(requests)}-{label}-{job.id[:DIGEST_LENGTH]}.zip")
    used_names = set()
    with zipfile.ZipFile(archive_file.path, "w") as archive:
        for index, request in enumerate(requests):
            source = files.get_file(request.image)
            try:
                rendered = render(request, job, scale_progress(job.report_progress, 1 / len(requests)))
            except UserError as error:
                raise UserError(f"{source.name}: {error}") from error
            file = _write_result(rendered, source, job)
            name = Path(file.name)
            if file.name.casefold() in used_names:
                name = name.with_stem(f"{name.stem}-{index + 1}")
            used_names.add(file.name.casefold())
            archive.write(file.path, name)
            files.delete_file(file.id)
            job.progress = (index + 1) / len(requests)
    return {"id": archive_file.id, "name": archive_file.name}


def _write_result(rendered: RenderedImage, source: StoredFile, job: Job) -> StoredFile:
    is_lossy = source.name.lower().endswith(LOSSY_SUFFIXES)
    suffix = ".jpg" if is_lossy and max(rendered.image.size) <= LONGEST_SIDE["JPEG"] else ".png"
    file = job.create_file(rendered.stem + suffix)
    write_image(rendered.image, file.path, dpi=rendered.image.info.get("dpi"))
    return file
