"""Identify files by content: SHA-256 hashes, manifests of data sets, and their differences."""

import hashlib
import json
import os
import unicodedata
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from painting2photo.io.atomic import open_atomic_file
from painting2photo.io.paths import compute_fingerprint, get_cache_directory, hash_file

type Manifest = dict[str, str]
"""The content hash of each file, by its POSIX path relative to the data set's root."""
MAX_LISTED_NAMES = 3


def hash_files(paths: Sequence[Path]) -> list[str]:
    """Return each file's SHA-256. A file is read only if its size or timestamps differ from the cache's."""
    if not paths:
        return []
    names = [os.path.abspath(path) for path in paths]
    cache_file = (
        get_cache_directory() / "hashes" / f"{compute_fingerprint([], os.path.commonpath(names))}.json"
    )
    cache = json.loads(cache_file.read_bytes()) if cache_file.exists() else {}
    stat_keys = {name: _get_stat_key(name) for name in names}
    stale_names = [name for name, key in stat_keys.items() if cache.get(name, {}).get("stat") != key]
    if stale_names:
        with ThreadPoolExecutor() as executor:
            for name, digest in zip(stale_names, executor.map(hash_file, stale_names), strict=True):
                cache[name] = {"stat": stat_keys[name], "sha256": digest}
        with open_atomic_file(cache_file) as file:
            file.write(json.dumps(cache).encode())
    return [cache[name]["sha256"] for name in names]


def _get_stat_key(name: str) -> list[int]:
    stat = os.stat(name)
    return [stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns]


def combine_hashes(hashes: Iterable[str]) -> str:
    """Return one hash of `hashes`, in their order."""
    return hashlib.sha256(" ".join(hashes).encode()).hexdigest()


def hash_file_set(paths: Sequence[Path]) -> str:
    """Return one hash of the files' contents and order. Their names and location do not count."""
    return combine_hashes(hash_files(paths))


def build_manifest(root: Path, paths: Sequence[Path]) -> Manifest:
    """Names are in NFC, so a copy through a file system that decomposes them has an equal manifest."""
    names = [unicodedata.normalize("NFC", path.relative_to(root).as_posix()) for path in paths]
    return dict(zip(names, hash_files(paths), strict=True))


def describe_changes(previous: Manifest, current: Manifest) -> str:
    """Return one line that names the added, removed and edited files, or "" if the manifests are equal."""
    changes = {
        "added": current.keys() - previous.keys(),
        "removed": previous.keys() - current.keys(),
        "edited": {name for name in previous.keys() & current.keys() if previous[name] != current[name]},
    }
    descriptions = []
    for change, names in changes.items():
        if names:
            listed_names = ", ".join(sorted(names)[:MAX_LISTED_NAMES])
            ellipsis = ", ..." if len(names) > MAX_LISTED_NAMES else ""
            descriptions.append(f"{len(names)} {change} ({listed_names}{ellipsis})")
    return "; ".join(descriptions)
