"""The cached feature vectors of image files, in SQLite. Each write is one transaction.

Vectors are keyed by the SHA-256 of a file's content, so a renamed or copied file is not encoded again.
"""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from painting2photo.config.formats import require_supported_format
from painting2photo.errors import UserError, get_first_line
from painting2photo.regions.scan_regions import Rect

FORMAT = 1
BUSY_TIMEOUT_SECONDS = 60
VECTOR_DTYPE = np.dtype("<f4")

# Previews have their own table, so that reading all vectors does not read the thumbnails.
SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS files (
    path BLOB PRIMARY KEY, status TEXT NOT NULL, digest TEXT NOT NULL, page_count INTEGER NOT NULL
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS segments (
    id INTEGER PRIMARY KEY AUTOINCREMENT, digest TEXT NOT NULL, page_number INTEGER NOT NULL,
    vector BLOB NOT NULL
);
CREATE INDEX IF NOT EXISTS segments_by_page ON segments (digest, page_number);
CREATE TABLE IF NOT EXISTS previews (
    id INTEGER PRIMARY KEY REFERENCES segments ON DELETE CASCADE, page INTEGER, x INTEGER NOT NULL,
    y INTEGER NOT NULL, width INTEGER NOT NULL, height INTEGER NOT NULL, thumbnail BLOB NOT NULL
);
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class Segment(NamedTuple):
    """The painting area of an image, or one part of a long scroll's.

    Attributes:
        rect: In the pixels of the upright image.
        vector: (channels,), of unit length.
        thumbnail: `rect` as a small JPEG file.
    """

    rect: Rect
    vector: np.ndarray
    thumbnail: bytes


class VectorTable(NamedTuple):
    """One row for each segment of each file. `vectors` is (rows, channels), and pages count from 1."""

    keys: list[bytes]
    page_numbers: list[int]
    segment_ids: list[int]
    vectors: np.ndarray


def get_file_key(path: Path | str) -> bytes:
    """Return the key of an absolute `path`. It is binary, since a file name need not be UTF-8."""
    return os.fsencode(path)


def read_file_status(path: Path | bytes) -> str:
    """Return a string that changes whenever the file at `path` is written or replaced."""
    status = os.stat(path)
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


class SearchIndex:
    """A connection to an index file. Several processes may use one file at the same time."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection

    @classmethod
    @contextmanager
    def open(cls, path: Path) -> Iterator[Self]:
        """Open or create the index at `path`. A database error inside the block becomes a `UserError`."""
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with closing(sqlite3.connect(path, timeout=BUSY_TIMEOUT_SECONDS)) as connection:
                connection.execute("PRAGMA foreign_keys = ON")
                if stored_format := connection.execute("PRAGMA user_version").fetchone()[0]:
                    require_supported_format(stored_format, FORMAT, path)
                else:
                    connection.executescript(SCHEMA)
                yield cls(connection)
        except sqlite3.OperationalError as error:
            raise UserError(f"cannot use the index {path}: {get_first_line(error)}") from error
        except sqlite3.DatabaseError as error:
            raise UserError(f"the index {path} is damaged: delete it, and it is rebuilt") from error

    def read_statuses(self, directory: Path) -> dict[bytes, str | None]:
        """Return the stored status of each file under `directory`, or None if a page has no vector."""
        query = """
            SELECT path, iif(page_count = (
                SELECT count(DISTINCT page_number) FROM segments WHERE segments.digest = files.digest
            ), status, NULL) FROM files WHERE path >= ? AND path < ?
        """
        return dict(self.connection.execute(query, _get_key_range(directory)))

    def write_file(self, key: bytes, status: str, digest: str, page_count: int) -> set[int]:
        """Record the content of a file. Return the numbers of its pages that already have vectors."""
        with self.connection:
            self.connection.execute(
                "REPLACE INTO files VALUES (?, ?, ?, ?)", (key, status, digest, page_count)
            )
            return self._read_page_numbers(digest)

    def _read_page_numbers(self, digest: str) -> set[int]:
        rows = self.connection.execute("SELECT page_number FROM segments WHERE digest = ?", (digest,))
        return {page_number for (page_number,) in rows}

    def write_page(
        self, digest: str, page_number: int, page: int | None, segments: Sequence[Segment]
    ) -> None:
        """Store the `segments` of one page. `page` is its index for `read_image`."""
        execute = self.connection.execute
        with self.connection:
            execute("BEGIN IMMEDIATE")
            if page_number in self._read_page_numbers(digest):  # Another process stored it first.
                return
            for rect, vector, thumbnail in segments:
                values = digest, page_number, vector.astype(VECTOR_DTYPE).tobytes()
                segment_id = execute("INSERT INTO segments VALUES (NULL, ?, ?, ?)", values).lastrowid
                execute(
                    "INSERT INTO previews VALUES (?, ?, ?, ?, ?, ?, ?)", (segment_id, page, *rect, thumbnail)
                )

    def remove_files(self, keys: Iterable[bytes]) -> None:
        """Remove the files of `keys`. Their vectors stay until `remove_unreferenced_segments`."""
        with self.connection:
            self.connection.executemany("DELETE FROM files WHERE path = ?", ((key,) for key in keys))

    def remove_unreferenced_segments(self) -> None:
        """Remove the vectors and thumbnails of any content that no file has."""
        with self.connection:
            self.connection.execute("DELETE FROM segments WHERE digest NOT IN (SELECT digest FROM files)")

    def read_vectors(self, directory: Path) -> VectorTable:
        """Return the segments of the files under `directory`, ordered by path and page."""
        query = """
            SELECT path, page_number, id, vector FROM files CROSS JOIN segments USING (digest)
            WHERE path >= ? AND path < ? ORDER BY path
        """
        keys, page_numbers, segment_ids, buffer = [], [], [], bytearray()
        for key, page_number, segment_id, vector in self.connection.execute(query, _get_key_range(directory)):
            keys.append(key)
            page_numbers.append(page_number)
            segment_ids.append(segment_id)
            buffer += vector
        vectors = np.frombuffer(buffer, VECTOR_DTYPE).reshape(len(keys), -1 if keys else 0)
        return VectorTable(keys, page_numbers, segment_ids, vectors)

    def read_preview(self, segment_id: int) -> tuple[int | None, Rect, bytes] | None:
        """Return a segment's page index, rectangle and thumbnail, or None if another process removed it."""
        query = "SELECT page, x, y, width, height, thumbnail FROM previews WHERE id = ?"
        row = self.connection.execute(query, (segment_id,)).fetchone()
        return (row[0], Rect(*row[1:-1]), row[-1]) if row else None


def _get_key_range(directory: Path) -> tuple[bytes, bytes]:
    """Return the half-open range that holds the keys of all files under `directory`."""
    prefix = get_file_key(os.path.join(directory, ""))
    return prefix, prefix[:-1] + bytes([prefix[-1] + 1])
