"""The Python API of the search command. torch is imported when the first image is encoded."""

import os
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from painting2photo.analysis.search.index import SearchIndex, VectorTable
from painting2photo.analysis.search.indexing import IndexProgressCallback, IndexUpdate, IndexUpdater
from painting2photo.config.analyze import RAW
from painting2photo.config.search import AUTO, DEFAULT_MATCH_COUNT, SearchSettings, validate_query_settings
from painting2photo.errors import require
from painting2photo.inference.catalog import PRETRAINED_DIRECTORY, find_model
from painting2photo.io.discovery import find_images
from painting2photo.io.paths import get_cache_directory
from painting2photo.io.provenance import hash_config
from painting2photo.io.reader import normalize_image, read_image
from painting2photo.io.sources import find_input_files, require_single_page
from painting2photo.regions.scan_regions import Rect

if TYPE_CHECKING:
    from painting2photo.analysis.search.encoder import SearchEncoder

FEATURE_VERSION = 1
"""Part of the index's name. Increment it when a change of code changes the vectors."""


@dataclass(frozen=True, kw_only=True)
class Match:
    """One image of the collection.

    Attributes:
        path: The file, under the directory as the caller named it.
        page: The page index for `read_image`. None in a single-page file.
        page_number: Counts full pages from 1. None in a single-page file.
        score: The cosine similarity to the query, from -1 to 1, averaged over the views.
        rect: The painting area, or the best part of a long scroll's, in the upright image's pixels.
        thumbnail: `rect` as a JPEG file, at most 224 pixels on each side.
    """

    path: Path
    page: int | None
    page_number: int | None
    score: float
    rect: Rect
    thumbnail: bytes = field(repr=False)


class PaintingSearch:
    """Finds the paintings in `directory` that resemble an image. Several threads may share it.

    Args:
        directory: The collection, including its subdirectories.
        settings: The models and the view. None means the command's defaults.

    Raises:
        ValueError: If `directory` is not a directory, or the model does not exist.
    """

    def __init__(self, directory: str | Path, settings: SearchSettings | None = None) -> None:
        self.directory = Path(directory)
        require(self.directory.exists(), f"input {directory} does not exist")
        require(self.directory.is_dir(), f"input={directory} is a file: name a directory of paintings")
        self.settings = settings or SearchSettings()
        self.feature_digest = hash_config(_describe_features(self.settings))
        index_directory = self.settings.index_directory or get_cache_directory() / "search"
        self.index_path = Path(index_directory, f"{self.feature_digest}.sqlite").absolute()
        self._root = self.directory.resolve()
        self._table: VectorTable | None = None
        self._lock = threading.RLock()

    @cached_property
    def encoder(self) -> SearchEncoder:
        """The networks, which are loaded on first use."""
        from painting2photo.analysis.search.encoder import SearchEncoder

        return SearchEncoder(self.settings)

    def update_index(
        self,
        report: IndexProgressCallback | None = None,
        *,
        show_progress: bool = False,
        output_directory: Path | None = None,
    ) -> IndexUpdate:
        """Index the new and changed files, and remove the deleted ones. An interrupted update resumes.

        Args:
            report: Called as `report(finished_count, file_count)` after each new or changed file. Raise from
                it to cancel.
            show_progress: Whether to print a progress bar and each error to standard error.
            output_directory: A directory inside the collection whose results are not indexed.

        Raises:
            ValueError: If the directory has no image, or a model or the index cannot be read.
        """
        with self._lock:
            self._table = None
            if output_directory:
                paths, _ = find_input_files(self._root, output_directory)
            else:
                paths = find_images(self._root)
            require(paths, f"no images in {self.directory}")
            with SearchIndex.open(self.index_path) as index:
                updater = IndexUpdater(index, self._root, lambda: self.encoder.encode_painting, show_progress)
                update = updater.update_files(paths, report)
                self._table = index.read_vectors(self._root)
            return update

    def find_matches(
        self,
        query: Image.Image | str | Path,
        count: int = DEFAULT_MATCH_COUNT,
        query_type: str = AUTO,
        *,
        exclude: tuple[Path, int | None] | None = None,
    ) -> list[Match]:
        """Return the `count` best matches in descending order of score, as of the last `update_index`.

        The index is updated first if that has not been done. Damaged files are skipped: `update_index`
        returns their errors.

        Args:
            query: A PIL image, or the path of a single-page file, which is then not a match of its own.
            count: The maximum number of matches.
            query_type: "photo", "painting" or "auto". A painting is cropped and translated like the
                collection, and a photo is used as it is.
            exclude: A file to omit, and its page index or None.

        Raises:
            ValueError: If an argument is invalid, the query cannot be read, or no image is indexed.
        """
        validate_query_settings(count, query_type)
        if isinstance(query, str | Path):
            require_single_page(Path(query))
            image, exclude = read_image(Path(query)), exclude or (Path(query), None)
        else:
            image = normalize_image(query)
        with self._lock:
            if self._table is None:
                self.update_index()
            table = self._table
            assert table is not None
            require(table.keys, f"no readable images in {self.directory}")
            scores = (table.vectors @ self.encoder.encode_query(image, query_type).T).max(1)

        matches = []
        with SearchIndex.open(self.index_path) as index:
            for row in _rank_pages(table, scores):
                match = self._read_match(index, table, row, float(scores[row]))
                if match and not (
                    exclude and match.page == exclude[1] and _is_same_file(match.path, exclude[0])
                ):
                    matches.append(match)
                if len(matches) == count:
                    break
        return matches

    def _read_match(self, index: SearchIndex, table: VectorTable, row: int, score: float) -> Match | None:
        preview = index.read_preview(table.segment_ids[row])
        if preview is None:
            return None
        page, rect, thumbnail = preview
        path = self.directory / Path(os.fsdecode(table.keys[row])).relative_to(self._root)
        page_number = None if page is None else table.page_numbers[row]
        return Match(
            path=path, page=page, page_number=page_number, score=score, rect=rect, thumbnail=thumbnail
        )


def _describe_features(settings: SearchSettings) -> dict[str, object]:
    """Return all that affects the vectors. A file is given as a Path, so that its content is hashed."""
    backbone, model_file = settings.backbone, find_model(settings.model)
    return {
        "version": FEATURE_VERSION,
        "view": settings.view,
        "model": None if settings.view == RAW else model_file,
        "backbone": Path(backbone) if backbone and Path(backbone).is_file() else backbone,
        "region_probe": settings.region_probe or PRETRAINED_DIRECTORY / "probes" / "regions.safetensors",
    }


def _rank_pages(table: VectorTable, scores: np.ndarray) -> Iterator[int]:
    """Yield the row of each page's best segment, in descending order of score."""
    ranked_pages = set()
    for row in np.argsort(-scores, stable=True):
        page = table.keys[row], table.page_numbers[row]
        if page not in ranked_pages:
            ranked_pages.add(page)
            yield int(row)


def _is_same_file(first: Path, second: Path) -> bool:
    return first.exists() and second.exists() and first.samefile(second)
