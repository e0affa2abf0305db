"""The incremental update of a search index from the files of a directory."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from PIL import Image
from tqdm import tqdm

from painting2photo.analysis.search.index import SearchIndex, Segment, get_file_key, read_file_status
from painting2photo.errors import UserError
from painting2photo.io.paths import hash_file
from painting2photo.io.reader import read_image
from painting2photo.io.sources import list_sources

type PaintingEncoder = Callable[[Image.Image], list[Segment]]
type IndexProgressCallback = Callable[[int, int], None]
"""Receives the number of up-to-date or failed files, and the number of all files."""


class IndexUpdate(NamedTuple):
    """The result of an update.

    Attributes:
        image_count: The image files in the directory.
        indexed_count: The pages whose vectors were computed, as opposed to reused.
        errors: One line for each file or page that could not be indexed. The next update retries it.
    """

    image_count: int
    indexed_count: int
    errors: list[str]


class IndexUpdater:
    """Brings the rows of `directory`, an absolute path, up to date. Each page is committed on its own.

    Args:
        index: The open index.
        directory: The root of the collection.
        load_encoder: Called only if a page needs encoding. An error that it raises stops the update.
        show_progress: Whether to print a progress bar and each error to standard error.
    """

    def __init__(
        self,
        index: SearchIndex,
        directory: Path,
        load_encoder: Callable[[], PaintingEncoder],
        show_progress: bool,
    ) -> None:
        self.index = index
        self.directory = directory
        self.load_encoder = load_encoder
        self.show_progress = show_progress
        self.indexed_count = 0
        self.errors: list[str] = []

    def update_files(self, paths: Sequence[Path], report: IndexProgressCallback | None) -> IndexUpdate:
        """Index those of `paths` that are new or changed, and remove all other files of the directory."""
        stored_statuses = self.index.read_statuses(self.directory)
        stale_paths = []
        for path in paths:
            key = get_file_key(path)
            if not _has_status(key, stored_statuses.pop(key, None)):
                stale_paths.append(path)
        if stale_paths or stored_statuses:
            self.index.remove_files(stored_statuses)
            self._index_files(stale_paths, len(paths), report)
            self.index.remove_unreferenced_segments()  # Last, since a renamed file reuses its vectors.
        return IndexUpdate(len(paths), self.indexed_count, self.errors)

    def _index_files(
        self, paths: Sequence[Path], file_count: int, report: IndexProgressCallback | None
    ) -> None:
        initial_count = file_count - len(paths)
        is_hidden = not (self.show_progress and paths)
        with tqdm(
            desc="Indexing", total=file_count, initial=initial_count, unit=" files", disable=is_hidden
        ) as bar:
            for finished_count, path in enumerate(paths, initial_count + 1):
                self._index_file(path)
                bar.update()
                if report:
                    report(finished_count, file_count)

    def _index_file(self, path: Path) -> None:
        key = get_file_key(path)
        try:
            status = read_file_status(path)
            digest = hash_file(path)
        except OSError as error:
            self.index.remove_files([key])
            self._report_error(f"cannot read {path}: {error.strerror}")
            return
        sources = list_sources(path, self.directory)
        indexed_pages = self.index.write_file(key, status, digest, len(sources))
        for page_number, source in enumerate(sources, 1):
            if page_number in indexed_pages:
                continue
            try:
                image = read_image(path, page=source.page)
            except UserError as error:
                self._report_error(str(error))
                continue
            if not _has_status(key, status):  # The pixels may not be those that `digest` identifies.
                self._report_error(f"{path} changed while it was read")
                return
            self.index.write_page(digest, page_number, source.page, self.load_encoder()(image))
            self.indexed_count += 1

    def _report_error(self, message: str) -> None:
        self.errors.append(message)
        if self.show_progress:
            tqdm.write(f"error: {message}", sys.stderr)


def _has_status(key: bytes, status: str | None) -> bool:
    try:
        return status is not None and read_file_status(key) == status
    except OSError:
        return False
