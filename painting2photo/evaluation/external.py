"""Another tool's translations, matched to the test paintings by name."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from PIL import Image

from painting2photo.data.image_cache import ImageCache
from painting2photo.errors import UserError, require
from painting2photo.io.discovery import find_images
from painting2photo.io.matching import normalize_text
from painting2photo.io.reader import read_image
from painting2photo.io.sources import require_single_page

STEM_SUFFIXES = ("", "_fake_B", "_fake")
"""What CycleGAN's test script appends to a file's stem."""


def load_external_translations(paths: Sequence[Path], paintings: ImageCache) -> list[Image.Image]:
    """Read each of `paths` at its painting's size, which also undoes another tool's resizing to a square."""
    images = []
    for path, (height, width) in zip(paths, paintings.shapes.tolist(), strict=True):
        require_single_page(path)
        images.append(read_image(path, 2 * min(height, width)).resize((width, height)))
    return images


def find_translations(directory: Path, paintings: Sequence[Path]) -> list[Path]:
    """Return one file below `directory` for each of `paintings`, and no file twice."""
    require(directory.is_dir(), f"input={directory} is not a directory")
    files_by_stem = defaultdict(list)
    for path in find_images(directory):
        files_by_stem[normalize_text(path.stem)].append(path)
    paintings_by_stem = defaultdict(list)
    for painting in paintings:
        paintings_by_stem[normalize_text(painting.stem)].append(painting)

    paintings_by_file: dict[Path, Path] = {}
    for painting in paintings:
        depths = {
            path: depth
            for suffix in STEM_SUFFIXES
            for path in files_by_stem[normalize_text(painting.stem + suffix)]
            if (depth := _count_common_directories(path.relative_to(directory), painting)) is not None
        }
        require(
            depths,
            f"{directory} has no translation of {painting.name} in {painting.parent}: "
            "every test painting needs one",
        )
        candidates = [path for path, depth in depths.items() if depth == max(depths.values())]
        if len({path.suffix for path in paintings_by_stem[normalize_text(painting.stem)]}) > 1:
            candidates = [path for path in candidates if path.suffix == painting.suffix] or candidates
        file = candidates[0]
        require(
            len(candidates) == 1, f"both {file} and {candidates[-1]} could be the translation of {painting}"
        )
        if file in paintings_by_file:
            raise UserError(
                f"{file} could be the translation of {paintings_by_file[file]} or {painting}: "
                "give the translations the subdirectories and suffixes of the paintings"
            )
        paintings_by_file[file] = painting
    return list(paintings_by_file)


def _count_common_directories(name: Path, painting: Path) -> int | None:
    """Count their equal trailing directories; None if `name` is in another directory of the data set."""
    directory, count = painting.absolute().parent, 0
    for part in reversed(name.parent.parts):
        if normalize_text(part) != normalize_text(directory.name):
            is_other_directory = (directory.parent / part).is_dir() or (directory / part).is_dir()
            return None if is_other_directory else count
        directory, count = directory.parent, count + 1
    return count
