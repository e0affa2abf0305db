"""The three files that cover all scans. They hold no stamp, so a manifest of hashes marks them as results."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from painting2photo.analysis.exports import AnalyzedScan, render_coco, render_gallery, render_results_csv
from painting2photo.analysis.records import RECORD_SUFFIX, get_record_path
from painting2photo.config.analyze import AnalyzeConfig
from painting2photo.config.formats import require_supported_format
from painting2photo.errors import require
from painting2photo.io.atomic import open_atomic_file
from painting2photo.io.output_plan import Job
from painting2photo.io.provenance import hash_path

IMAGE_DIRECTORY_NAME = "images"
GALLERY_FILE_NAME = "index.html"
SUMMARY_FILE_NAMES = ("results.csv", "annotations.json", GALLERY_FILE_NAME)
MANIFEST_FILE_NAME = ".analysis.json"
MANIFEST_FORMAT = 1


def check_summaries_replaceable(config: AnalyzeConfig, jobs: Sequence[Job]) -> None:
    """Raise UserError if a summary file was edited, is another program's, or lists another input's scans."""
    if config.overwrite:
        return
    advice = "choose another output, or pass overwrite=true"
    manifest = _read_manifest(config.output)
    for name, digest in _hash_existing_files(config.output).items():
        require(
            digest in manifest["hashes"],
            f"{config.output / name} was edited, or is not marked as a result: {advice}",
        )
    if manifest["input"] not in (None, hash_path(config.input)):
        require(
            not list_stale_records(config, jobs),
            f"{config.output} holds the results of another input: {advice}",
        )


def list_stale_records(config: AnalyzeConfig, jobs: Sequence[Job]) -> list[Path]:
    """Return the records in `config.output` that belong to none of `jobs`."""
    stored_paths = set((config.output / IMAGE_DIRECTORY_NAME).rglob(f"*{RECORD_SUFFIX}"))
    return sorted(stored_paths - set(map(get_record_path, jobs)))


def write_summaries(
    config: AnalyzeConfig, scans: Sequence[AnalyzedScan], missing_files: Sequence[Path]
) -> None:
    """Write each file atomically. The manifest is written first, and also lists the files being replaced."""
    documents = render_results_csv(scans), render_coco(scans), render_gallery(scans, missing_files)
    contents = dict(zip(SUMMARY_FILE_NAMES, documents, strict=True))
    hashes = [*_hash_existing_files(config.output).values(), *map(_hash_bytes, contents.values())]
    manifest = {"format": MANIFEST_FORMAT, "input": hash_path(config.input), "hashes": hashes}
    for name, content in ({MANIFEST_FILE_NAME: json.dumps(manifest).encode()} | contents).items():
        with open_atomic_file(config.output / name) as file:
            file.write(content)


def _read_manifest(directory: Path) -> dict[str, Any]:
    path = directory / MANIFEST_FILE_NAME
    try:
        manifest = json.loads(path.read_bytes())
    except FileNotFoundError, ValueError:
        return {"input": None, "hashes": []}
    require_supported_format(manifest.get("format"), MANIFEST_FORMAT, path)
    return manifest


def _hash_existing_files(directory: Path) -> dict[str, str]:
    paths = (directory / name for name in SUMMARY_FILE_NAMES)
    return {path.name: _hash_bytes(path.read_bytes()) for path in paths if path.exists()}


def _hash_bytes(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
