"""Standard file locations, cache keys, and paths as text."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

from platformdirs import user_cache_path

MODEL_FILE_NAME = "model.safetensors"
FINGERPRINT_LENGTH = 24


def get_cache_directory() -> Path:
    """Return $PAINTING2PHOTO_CACHE, or else the platform's cache directory for this package."""
    return Path(os.environ.get("PAINTING2PHOTO_CACHE") or user_cache_path("painting2photo"))


def compute_fingerprint(paths: Iterable[Path], *parameters: object) -> str:
    """Return a cache key from the location, size and timestamps of `paths`, and the repr of `parameters`."""
    file_records = []
    for path in paths:
        status = path.stat()
        file_records.append((str(path.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    return hashlib.sha256(ascii((file_records, parameters)).encode()).hexdigest()[:FINGERPRINT_LENGTH]


def format_path(path: Path) -> str:
    """Return `path` as text with forward slashes. Bytes that are not UTF-8 become backslash escapes."""
    return os.fsencode(path.as_posix()).decode(errors="backslashreplace")


def hash_file(path: str | Path) -> str:
    """Return the SHA-256 of the file's content, in hexadecimal."""
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
