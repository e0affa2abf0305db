"""Recursive search for image files."""

import os
from pathlib import Path

from painting2photo.io.writer import FORMATS

MAX_THREADS = min(os.cpu_count() or 1, 8)
"""The maximum number of images that are processed concurrently. Each may be a large scan."""
IGNORED_DIRECTORIES = {"__MACOSX", "@eaDir"}


def find_images(directory: Path) -> list[Path]:
    """Return the sorted image files under `directory`, following symlinks and skipping hidden entries."""
    paths: list[Path] = []
    visited = set()
    for parent, subdirectories, file_names in os.walk(directory, followlinks=True, onerror=_raise_error):
        visited.add(os.path.realpath(parent))
        subdirectories[:] = sorted(
            name
            for name in set(subdirectories) - IGNORED_DIRECTORIES
            if not name.startswith(".") and os.path.realpath(Path(parent, name)) not in visited
        )
        paths += [Path(parent, name) for name in file_names if _is_image_name(name)]
    return sorted(paths)


def _is_image_name(name: str) -> bool:
    return not name.startswith(".") and Path(name).suffix.lower() in FORMATS


def _raise_error(error: OSError) -> None:
    raise error
