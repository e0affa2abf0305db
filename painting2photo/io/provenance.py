"""The stamp stored in each output file: digests of the inputs and config that produced it."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import astuple, dataclass, fields
from functools import lru_cache
from pathlib import Path
from typing import Self

from painting2photo.io.paths import compute_fingerprint, hash_file

FORMAT_VERSION = "v2"


@dataclass(frozen=True)
class Stamp:
    """Holds no path in clear text, and no package version, so that it stays valid across upgrades."""

    config: str
    """Digest of the command, its settings, the content of its model files, and the page number."""
    source_path: str
    mask_path: str
    file_status: str
    """Digest of the inputs' sizes and timestamps. While it is unchanged, `content` is not recomputed."""
    content: str
    """Digest of the bytes of the source and its mask."""
    role: str = "result"
    """`result`, or the suffix of an auxiliary file, such as `compare.jpg`."""

    def serialize(self) -> str:
        return " ".join([FORMAT_VERSION, *astuple(self)])

    @classmethod
    def parse(cls, text: str | None) -> Self | None:
        """Return None unless `text` is a stamp in the current format."""
        version, *values = (text or "").split(" ")
        return cls(*values) if version == FORMAT_VERSION and len(values) == len(fields(cls)) else None

    def has_same_result(self, other: Stamp | None) -> bool:
        """Whether both describe the same pixels, wherever the inputs are stored."""
        if other is None:
            return False
        return (self.config, self.content, self.role) == (other.config, other.content, other.role)

    def describe_conflict(self, stored_text: str | None) -> str | None:
        """Why a file stamped with `stored_text` must not be replaced by this result, or None if it may be."""
        if stored_text is None:
            return "exists and is not marked as a result"
        stored = Stamp.parse(stored_text)
        if stored is None:
            return "was written by another release, so its input, model and settings cannot be verified"
        if (stored.config, stored.role) != (self.config, self.role):
            return "is the result of another model, setting or command"
        has_same_paths = (stored.source_path, stored.mask_path) == (self.source_path, self.mask_path)
        if not has_same_paths and stored.content != self.content:
            return "is the result of another " + (
                "mask" if stored.source_path == self.source_path else "input"
            )
        return None


def create_stamp(
    config_digest: str, source: Path, page_number: int | None, mask: Path | None, stored: Stamp | None
) -> Stamp:
    """`stored` is the stamp of the existing output file, if any."""
    paths = [path for path in (source, mask) if path and path.exists()]
    file_status = compute_fingerprint(paths)
    if stored and stored.file_status == file_status:
        content = stored.content
    else:
        content = _hash_json([_hash_file(path) for path in paths])
    mask_path = hash_path(mask) if mask else "-"
    return Stamp(_hash_json([config_digest, page_number]), hash_path(source), mask_path, file_status, content)


def hash_config(config: Mapping[str, object]) -> str:
    """A `Path` value is identified by its content. None values are omitted, so a new optional setting
    does not invalidate existing stamps."""
    return _hash_json(
        {
            key: _hash_file(value) if isinstance(value, Path) else value
            for key, value in config.items()
            if value is not None
        }
    )


def hash_path(path: Path) -> str:
    return _hash_json(str(path.resolve()))


def _hash_json(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def _hash_file(path: Path) -> str:
    try:
        return _hash_file_version(path, compute_fingerprint([path]))
    except OSError:  # Reported when the file is decoded, so that the other inputs are still processed.
        return hash_path(path)


@lru_cache(16)
def _hash_file_version(path: Path, file_status: str) -> str:
    """`file_status` is part of the cache key, which lets the pages of one file share a read."""
    return hash_file(path)
