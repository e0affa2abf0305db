"""The files of one analyzed scan: for the overlay a.jpg, the record a.json and the masks a.bird01.png."""

import json
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from painting2photo.analysis.overlay import draw_overlay
from painting2photo.analysis.scan_analysis import ScanAnalysis
from painting2photo.config.formats import require_supported_format
from painting2photo.errors import require
from painting2photo.io.atomic import open_atomic_file
from painting2photo.io.output_plan import Job
from painting2photo.io.provenance import Stamp
from painting2photo.io.writer import read_stamp, write_image

RECORD_FORMAT = 1
RECORD_SUFFIX = ".json"
MASK_ROLE = "bird.png"


@dataclass(frozen=True)
class Record:
    """A stored analysis, and the stamp of the input and settings that produced it."""

    stamp: str
    analysis: ScanAnalysis


def get_record_path(job: Job) -> Path:
    return job.target.with_suffix(RECORD_SUFFIX)


def list_mask_paths(overlay_path: Path, analysis: ScanAnalysis) -> list[Path]:
    """Return the mask file of each of `analysis.birds`."""
    return [overlay_path.with_suffix(f".bird{index + 1:02}.png") for index in range(len(analysis.birds))]


def read_record(path: Path) -> Record | None:
    """Return None if `path` is missing or is not a record. Raises UserError for a newer format."""
    try:
        stored = json.loads(path.read_bytes())
        stored_format, stamp = stored["format"], str(stored["stamp"])
    except FileNotFoundError, KeyError, TypeError, ValueError:
        return None
    require_supported_format(stored_format, RECORD_FORMAT, path)
    try:
        return Record(stamp, ScanAnalysis.parse(stored["analysis"]))
    except KeyError, TypeError:
        return None


def read_current_analysis(job: Job) -> ScanAnalysis | None:
    """Return the stored analysis if it matches the job's input and settings and its masks exist."""
    record = read_record(get_record_path(job))
    if record is None or not job.stamp.has_same_result(Stamp.parse(record.stamp)):
        return None
    has_masks = all(path.exists() for path in list_mask_paths(job.target, record.analysis))
    return record.analysis if has_masks else None


def check_record_replaceable(job: Job) -> None:
    """Raise UserError if the record's path holds another result, or a file of another program."""
    path = get_record_path(job)
    if path.exists() and not job.overwrite:
        record = read_record(path)
        _require_no_conflict(path, job.stamp.describe_conflict(record.stamp if record else None))


def write_scan_files(job: Job, image: Image.Image, analysis: ScanAnalysis) -> None:
    """Write the masks, the record and last the overlay, and remove the replaced result's other masks."""
    mask_stamp = job.get_stamp(MASK_ROLE)
    mask_paths = list_mask_paths(job.target, analysis)
    job.check_replaceable()
    check_record_replaceable(job)
    for path in mask_paths:
        if path.exists() and not job.overwrite:
            _require_no_conflict(path, mask_stamp.describe_conflict(read_stamp(path)))

    if previous_record := read_record(get_record_path(job)):
        for path in list_mask_paths(job.target, previous_record.analysis):
            if path.exists() and read_stamp(path) is not None:
                path.unlink()
    for path, bird in zip(mask_paths, analysis.birds, strict=True):
        write_image(bird.create_mask(analysis.size), path, mask_stamp.serialize())
    stored = {"format": RECORD_FORMAT, "stamp": job.stamp.serialize(), "analysis": analysis.serialize()}
    with open_atomic_file(get_record_path(job), durable=False) as file:
        file.write(json.dumps(stored).encode())
    write_image(draw_overlay(image, analysis), job.target, job.stamp.serialize())


def _require_no_conflict(path: Path, conflict: str | None) -> None:
    require(not conflict, f"{path} {conflict}: choose another output, or pass overwrite=true")
