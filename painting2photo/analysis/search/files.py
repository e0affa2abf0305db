"""The work of the search command, without Hydra. Each query gets the grid a.jpg and the table a.csv."""

import dataclasses
import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

from PIL import Image

from painting2photo.analysis.search.engine import Match, PaintingSearch
from painting2photo.analysis.search.grid import draw_match_grid
from painting2photo.analysis.search.indexing import IndexUpdate
from painting2photo.config.formats import require_supported_format
from painting2photo.config.search import SearchConfig
from painting2photo.errors import require
from painting2photo.io.atomic import open_atomic_file
from painting2photo.io.batch_runner import run_jobs
from painting2photo.io.discovery import find_images
from painting2photo.io.output_plan import Job, plan_outputs
from painting2photo.io.paths import format_path
from painting2photo.io.provenance import hash_path
from painting2photo.io.reader import read_stored_size
from painting2photo.io.writer import read_stamp
from painting2photo.reporting.tables import render_csv

CSV_HEADER = ["rank", "score", "file", "page", "area_x", "area_y", "area_width", "area_height"]
SCORE_DECIMALS = 4
CHECKSUM_FORMAT = 1


def search_files(config: SearchConfig) -> tuple[IndexUpdate, list[Job], int]:
    """Update the index of `config.input`, and write the matches of each image of `config.query`.

    Returns:
        The index update, a job for each query, and the number of queries that failed. Each damaged file is
        named on standard error.

    Raises:
        ValueError: If a setting is invalid, or an output file holds another result.
    """
    search = PaintingSearch(config.input, config)
    jobs = _plan_jobs(config, search)
    update = search.update_index(show_progress=True, output_directory=config.output)

    def search_batch(batch: list[Job], images: list[Image.Image]) -> None:
        (job,), (image,) = batch, images
        matches = search.find_matches(image, config.count, config.query_type, exclude=(job.source, job.page))
        _write_matches(job, image, matches, config.input)

    return update, jobs, run_jobs(jobs, [search_batch], keeps_size=False)


def get_table_path(job: Job) -> Path:
    return job.target.with_suffix(".csv")


def _plan_jobs(config: SearchConfig, search: PaintingSearch) -> list[Job]:
    """Validate the query and the outputs before indexing, which can take hours."""
    require(config.query.exists(), f"query {config.query} does not exist")
    require(not config.output.is_file(), f"output={config.output} is a file: name a directory")
    require(
        not config.input.resolve().is_relative_to(config.output.resolve()),
        f"output={config.output} is or contains input={config.input}: choose another output directory",
    )
    if config.query.is_file():
        read_stored_size(config.query)
    description = {
        "command": "search",
        "input": hash_path(config.input),
        "features": search.feature_digest,
        "count": config.count,
        "query_type": config.query_type,
        "medium_probe": config.medium_probe,
    }
    jobs = plan_outputs(config.query, config.output, "jpg", config.overwrite, config=description)
    for job in jobs:
        _check_table_replaceable(job)
    if config.overwrite:
        _check_paintings_preserved(config, jobs)
    # A finished query is repeated, since the collection may have changed.
    return [dataclasses.replace(job, done=False) for job in jobs]


def _check_paintings_preserved(config: SearchConfig, jobs: Sequence[Job]) -> None:
    targets = {job.target.resolve() for job in jobs if job.target.exists() and read_stamp(job.target) is None}
    for path in find_images(config.input) if targets else []:
        require(path.resolve() not in targets, f"{path} is an input: choose another output directory")


def _write_matches(job: Job, query: Image.Image, matches: Sequence[Match], directory: Path) -> None:
    names = [format_path(match.path.relative_to(directory)) for match in matches]
    rows, cells = [], []
    for rank, (match, name) in enumerate(zip(matches, names, strict=True), 1):
        rows.append([rank, round(match.score, SCORE_DECIMALS), name, match.page_number, *match.rect])
        cells.append(
            (match.thumbnail, match.score, f"{name} p{match.page_number}" if match.page_number else name)
        )
    job.check_replaceable()
    _check_table_replaceable(job)
    job.write_result(draw_match_grid(query, cells))
    _write_table(job, render_csv(CSV_HEADER, rows))


def _get_checksum_path(job: Job) -> Path:
    """A CSV file holds no stamp, so a hidden file with its SHA-256 marks it as a result."""
    return job.target.with_name(f".{job.target.stem}.json")


def _write_table(job: Job, content: bytes) -> None:
    """The checksums are written first and include the replaced table's, so an interruption is harmless."""
    path = get_table_path(job)
    contents = [content, path.read_bytes()] if path.exists() else [content]
    checksums = {"format": CHECKSUM_FORMAT, "sha256": [hashlib.sha256(item).hexdigest() for item in contents]}
    for target, data in (_get_checksum_path(job), json.dumps(checksums).encode()), (path, content):
        with open_atomic_file(target, durable=False) as file:
            file.write(data)


def _check_table_replaceable(job: Job) -> None:
    path, checksum_path = get_table_path(job), _get_checksum_path(job)
    if job.overwrite or not path.exists():
        return
    try:
        checksums = json.loads(checksum_path.read_bytes())
    except FileNotFoundError, ValueError:
        checksums = {"format": CHECKSUM_FORMAT, "sha256": []}
    require_supported_format(checksums.get("format"), CHECKSUM_FORMAT, checksum_path)
    require(
        hashlib.sha256(path.read_bytes()).hexdigest() in checksums["sha256"],
        f"{path} was edited, or is not marked as a result: choose another output, or pass overwrite=true",
    )
