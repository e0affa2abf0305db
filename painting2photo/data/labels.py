"""Class labels and mask files of a data set's images."""

import csv
import io
import json
import logging
import re
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from painting2photo.errors import UserError, require
from painting2photo.io.discovery import find_images
from painting2photo.io.matching import (
    Entry,
    Key,
    Matcher,
    format_examples,
    match_mask_files,
    normalize_text,
    parse_key,
    remove_suffix,
)

FILE_COLUMNS = ("file", "filename", "file name", "file_name", "image", "path")
LABEL_COLUMNS = ("label", "class")
MISSING_VALUE = re.compile(r"#(n/a|nv|n/d|n/b|name\?|[a-z/0]+!)|n/a|na|<na>|nan|null|[-\u2013\u2014?]*")
"""Spreadsheet errors such as #N/A and #REF!, and what R, pandas, databases and people write for no value."""
log = logging.getLogger(__name__)


def find_labels(
    source: Path,
    images: Iterable[Path],
    other_images: Iterable[Path] = (),
    columns: Sequence[str] = LABEL_COLUMNS,
) -> dict[Path, str]:
    """Return the class of each of `images` that has one, from a CSV or a directory of class directories.

    `other_images` are the rest of the data set: a row that names one of them is not unused.
    `columns` are the accepted names of a CSV's label column.
    """
    require(source.exists(), f"no labels at {source}")
    matcher = Matcher[str](images, other_images)
    if source.is_dir():
        return _match_class_directories(source, matcher)
    table = read_label_table(source, columns)
    entries = [Entry(key, label, "/".join(key)) for key, label in table.items()]
    unused = matcher.match_entries(matcher.match_entries(entries), _normalize_file_name)
    _report_unused(f"Label rows in {source}", unused)
    return matcher.values


def _match_class_directories(directory: Path, matcher: Matcher[str]) -> dict[Path, str]:
    """An image inside `directory` takes its class directory's name. Any other is matched by name."""
    entries = {}
    for path in find_images(directory):
        name = path.relative_to(directory)
        if len(name.parts) > 1:
            entries[path.absolute()] = Entry(parse_key(str(name)), normalize_label(name.parts[0]), str(path))
    labels = {
        image: entries[image.absolute()].value for image in matcher.selected if image.absolute() in entries
    }
    for image in matcher.unmatched:
        entries.pop(image.absolute(), None)
    matcher.unmatched = [
        image for image in matcher.unmatched if not image.absolute().is_relative_to(directory.absolute())
    ]
    unused = matcher.match_entries(list(entries.values()))
    for start in 1, -1:  # Without the class directory, and then without any directory.
        unused = matcher.match_entries([entry._replace(key=entry.key[start:]) for entry in unused])
    _report_unused(f"Label files in {directory}", matcher.match_entries(unused, remove_suffix))
    return labels | matcher.values


def find_masks(
    directory: Path, images: Iterable[Path], other_images: Iterable[Path] = ()
) -> dict[Path, Path]:
    """Return the mask file of each of `images` that has one, and log the masks that match no image."""
    require(directory.is_dir(), f"no directory of masks at {directory}")
    masks, unused = match_mask_files(directory, images, other_images)
    _report_unused(f"Masks in {directory}", unused)
    return masks


def _report_unused(subject: str, entries: Sequence[Entry[Any]]) -> None:
    if entries:
        examples = format_examples([entry.description for entry in entries])
        log.warning(f"{subject} that match no image: {len(entries)} ({examples})")


def read_label_table(path: Path, columns: Sequence[str] = LABEL_COLUMNS) -> dict[Key, str]:
    """Return the labels by file. Rows above the header, empty rows and rows with no label are skipped."""
    data = path.read_bytes()
    try:
        text = data.decode(json.detect_encoding(data))  # UTF-8, -16 or -32. Code pages are ambiguous.
    except UnicodeDecodeError as error:
        raise UserError(f'{path} is not Unicode text: save it as "CSV UTF-8"') from error
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
        try:
            rows = [(reader.line_num, [normalize_text(cell) for cell in row]) for row in reader]
        except csv.Error as error:
            raise UserError(f"{path}, line {reader.line_num}: {error}") from error
        for index, (_, header) in enumerate(rows):
            file_columns = [header.index(name) for name in FILE_COLUMNS if name in header]
            label_columns = [header.index(name) for name in columns if name in header]
            if file_columns and label_columns:
                body = [(line, row) for line, row in rows[index:] if row != header]
                return _parse_rows(path, body, file_columns[0], label_columns[0])
    raise UserError(f"{path} needs a header row with the columns file and {columns[0]}")


def _parse_rows(
    path: Path, rows: list[tuple[int, list[str]]], file_column: int, label_column: int
) -> dict[Key, str]:
    table: dict[Key, str] = {}
    for line, row in rows:
        file, label = (row[column] if column < len(row) else "" for column in (file_column, label_column))
        if file and not MISSING_VALUE.fullmatch(label):
            label = normalize_label(label)
            previous = table.setdefault(parse_key(file), label)
            require(previous == label, f"{path}, line {line}: {file} is both {previous} and {label}")
    return table


def normalize_label(text: str) -> str:
    """Map "Lotus." and "lotus" to one class name, and likewise "1.0", "01", "1" and a full-width 1."""
    text = normalize_text(unicodedata.normalize("NFKC", text))
    return _normalize_integer(text.rstrip(".。") or text)


def _normalize_integer(text: str) -> str:
    match = re.fullmatch(r"(-?)0*([0-9]+)(\.0+|,00?)?", text)
    return match[1] + match[2] if match else text


def _normalize_file_name(key: Key) -> Key:
    """Ignore the suffix, which conversion changes, and a number's format: a spreadsheet saves 096 as 96."""
    key = remove_suffix(key)
    return (*key[:-1], *map(_normalize_integer, key[-1:]))
