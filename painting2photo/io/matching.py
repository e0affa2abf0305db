"""Match images with the label rows or files that name them. An ambiguous match is an error."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from painting2photo.errors import UserError, require
from painting2photo.io.discovery import find_images
from painting2photo.io.writer import FORMATS

type Key = tuple[str, ...]
MAX_EXAMPLE_COUNT = 3


class Entry[T](NamedTuple):
    """A label row or a file: the `value` for the image whose path ends with `key`."""

    key: Key
    value: T
    description: str


class Matcher[T]:
    """Assigns entries to `images`, in passes. `other_images` may take entries, but are not in the result."""

    def __init__(self, images: Iterable[Path], other_images: Iterable[Path] = ()) -> None:
        self.selected = dict.fromkeys(images)
        self.unmatched = list(dict.fromkeys([*self.selected, *other_images]))
        self.values: dict[Path, T] = {}

    def match_entries(
        self, entries: Sequence[Entry[T]], normalize: Callable[[Key], Key] = tuple
    ) -> list[Entry[T]]:
        """Give each unmatched image the entry with the longest matching key. Return the unused entries."""
        entries_by_key: dict[Key, list[Entry[T]]] = defaultdict(list)
        for entry in entries:
            entries_by_key[normalize(entry.key)].append(entry)
        keys_by_image: dict[Path, list[Key]] = {}
        images_by_key: dict[Key, list[Path]] = defaultdict(list)
        for image in self.unmatched:
            if keys := [key for key in _list_keys(image, normalize) if key in entries_by_key]:
                keys_by_image[image] = keys
                images_by_key[keys[0]].append(image)

        used_keys = set(images_by_key)
        for image, (best, *others) in keys_by_image.items():
            # "a.jpg" and "a" both name a.jpg, unless "a" is the best key of another image.
            synonyms = [key for key in others if len(key) == len(best) and key not in images_by_key]
            used_keys.update(synonyms)
            if image in self.selected:
                matches = [entry for key in (best, *synonyms) for entry in entries_by_key[key]]
                self.values[image] = _get_unique_value(matches, images_by_key[best])
        self.unmatched = [image for image in self.unmatched if image not in keys_by_image]
        return [entry for entry in entries if normalize(entry.key) not in used_keys]


def match_mask_files(
    directory: Path,
    images: Iterable[Path],
    other_images: Iterable[Path] = (),
    mirrored_root: Path | None = None,
) -> tuple[dict[Path, Path], list[Entry[Path]]]:
    """Return the mask file in `directory` of each image that has one, and the unused masks.

    The path of a mask in `directory`, without its suffix, is the end of its image's path. With
    `mirrored_root`, it is the image's whole path relative to that directory.
    """
    prefix = mirrored_root.absolute() if mirrored_root else Path()
    entries = [
        Entry(remove_suffix(parse_key(str(prefix / path.relative_to(directory)))), path, str(path))
        for path in find_images(directory)
    ]
    matcher = Matcher[Path](images, other_images)
    unused = matcher.match_entries(entries)
    return matcher.values, unused


def _list_keys(image: Path, normalize: Callable[[Key], Key]) -> Iterator[Key]:
    """Yield every trailing part of the path, longest first, with the suffix and without it."""
    key = parse_key(image.absolute().as_posix())
    forms = normalize(key), normalize(remove_suffix(key))
    return (form[start:] for start in range(len(key)) for form in forms)


def _get_unique_value[T](entries: list[Entry[T]], images: list[Path]) -> T:
    first = entries[0]
    if len(images) > 1:
        raise UserError(
            f"{first.description} could be {images[0]} or {images[1]}: name it with its directory and suffix"
        )
    for entry in entries:
        require(
            entry.value == first.value,
            f"both {first.description} and {entry.description} match {images[0]}: remove or rename one",
        )
    return first.value


def normalize_text(text: str) -> str:
    """Ignore case, Unicode normalization form, invisible characters and repeated or outer spaces."""
    return " ".join(re.sub("[\0\ufeff\u200b]", "", unicodedata.normalize("NFC", text)).split()).lower()


def parse_key(name: str) -> Key:
    """Split a file name with either kind of separator into normalized path components."""
    return PurePosixPath(normalize_text(name).replace("\\", "/")).parts


def remove_suffix(key: Key) -> Key:
    """Remove an image suffix from the last part of `key`. Any other text after a dot is part of the name."""
    stem, _, suffix = key[-1].rpartition(".") if key else ("", "", "")
    return (*key[:-1], stem) if stem and f".{suffix}" in FORMATS else key


def format_examples(items: Collection[object]) -> str:
    """Join the first MAX_EXAMPLE_COUNT of `items` for a message."""
    examples = ", ".join(str(item) for item in list(items)[:MAX_EXAMPLE_COUNT])
    return f"{examples}, ..." if len(items) > MAX_EXAMPLE_COUNT else examples
