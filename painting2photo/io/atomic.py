"""Atomic file writes and directory locks."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock, Timeout

from painting2photo.errors import UserError

PARTIAL_SUFFIX = ".partial"


@contextmanager
def open_atomic_file(path: Path, durable: bool = True) -> Iterator[BinaryIO]:
    """Yield a temporary file that replaces `path` on success. With `durable`, it is synced to disk first."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f".{uuid.uuid4().hex}{PARTIAL_SUFFIX}")
    try:
        with temporary_path.open("w+b") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        os.replace(temporary_path, path)
    except OSError as error:
        raise OSError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        temporary_path.unlink(missing_ok=True)


@contextmanager
def lock_directory(directory: Path) -> Iterator[None]:
    """Hold an exclusive lock on `directory`. The operating system releases it if the process is killed."""
    directory.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(directory / ".lock").acquire(blocking=False)
    except Timeout as error:
        raise UserError(f"{directory} is in use by another run") from error
    with lock:
        yield
