"""The images that a batch command reads: every full page of every input file, and their masks."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from painting2photo.errors import UserError, require
from painting2photo.io.discovery import find_images
from painting2photo.io.matching import match_mask_files
from painting2photo.io.provenance import Stamp, hash_path
from painting2photo.io.reader import list_pages
from painting2photo.io.writer import read_stamp


@dataclass(frozen=True)
class Source:
    """One page of an input file."""

    path: Path
    relative_path: Path
    """Relative to the `input` directory."""
    page: int | None = None
    """Index for `read_image`. None in a single-page file."""
    page_number: int | None = None
    """Counts full pages from 1. None in a single-page file."""

    def add_page_number(self, path: Path) -> Path:
        """album.png becomes album.page002.png for page 2 of a multi-page file."""
        return path.with_stem(f"{path.stem}.page{self.page_number:03}") if self.page_number else path


def find_input_files(input: Path, output: Path) -> tuple[list[Path], list[Path]]:
    """Return the files to process, and the earlier results under `input` that are excluded.

    If `output` is inside `input`, the results in `output` are excluded, and so are the results in other
    subdirectories whose own source is under `input`.
    """
    if not input.is_dir():
        return [input], []
    paths, output = find_images(input), output.resolve()
    if input.resolve().is_relative_to(output):
        return paths, []
    is_in_output = cache(lambda directory: Path(directory).resolve().is_relative_to(output))
    excluded = {
        path for path in paths if is_in_output(os.path.dirname(path)) and read_stamp(path) is not None
    }
    if output.is_relative_to(input.resolve()):
        path_digests = set(map(hash_path, paths))
        for path in paths:
            stamp = None if path.parent == input or path in excluded else Stamp.parse(read_stamp(path))
            if stamp and stamp.source_path in path_digests:
                excluded.add(path)
    return [path for path in paths if path not in excluded], sorted(excluded)


def list_sources(path: Path, root: Path) -> list[Source]:
    """Return one source for each full page of the file at `path`."""
    try:
        pages = list_pages(path)
    except UserError:  # Reported when the file is decoded, so that the other inputs are still processed.
        pages = []
    relative_path = path.relative_to(root)
    if len(pages) < 2:
        return [Source(path, relative_path)]
    return [Source(path, relative_path, page, number) for number, page in enumerate(pages, 1)]


def require_single_page(path: Path) -> None:
    """Reject a multi-page file, for callers that read one image and would otherwise drop the other pages."""
    page_count = len(list_pages(path))
    require(page_count < 2, f"{path} has {page_count} pages: split it into one file for each page")


def match_masks(sources: Sequence[Source], root: Path, mask: Path | None) -> list[Path | None]:
    """Return the mask file of each source. `mask` is one file for all, or a directory that mirrors `root`.

    The mask of song/a.jpg is song/a.EXT or song/a.jpg.EXT; that of a page is song/a.page002.EXT.
    """
    if mask is None or not mask.is_dir():
        return [mask] * len(sources)
    names = [source.add_page_number(source.path) for source in sources]
    masks, _ = match_mask_files(mask, names, mirrored_root=root)
    name_counts = Counter(names)
    for name, path in masks.items():
        require(
            name_counts[name] == 1, f"mask {path} matches both a page and the file {name}: rename the file"
        )
    return [masks.get(name) for name in names]
