"""Which files of a data set are paintings and photos, for training and for testing."""

import hashlib
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from painting2photo.config.dataset import DatasetConfig, DirectoryConfig
from painting2photo.data.builtin import ensure_builtin_dataset
from painting2photo.errors import require
from painting2photo.io.discovery import find_images
from painting2photo.io.manifest import Manifest, build_manifest

DEFAULT_TEST_FRACTION = 0.1
LAYOUT_HELP = (
    "expected trainA/ (paintings) and trainB/ (photos), with testA/ and testB/ if you have them, or "
    "paintings/ and photos/. The authors publish their sets at "
    "https://github.com/qiaott/AncientPainitng2NaturalImage; put them in $PAINTING2PHOTO_DATA/<name>, "
    "or pass dataset.root=DIR"
)
DOMAIN_LETTERS = {"paintings": "a", "photos": "b"}
# These strings salt the hash of each file name: changing them moves files between the splits.
TEST_SALT = "test"
HOLDOUT_SALT = "holdout"


@dataclass(frozen=True)
class Split:
    """The files of one domain.

    Attributes:
        train: The training images.
        test: The test images, or the holdout.
        directories: The directories that hold them.
        sources: The entry of `dataset.paintings` or `dataset.photos` that each file comes from, if any.
    """

    train: list[Path]
    test: list[Path]
    directories: list[Path]
    sources: dict[Path, DirectoryConfig] = field(default_factory=dict)

    def get_source(self, path: Path) -> DirectoryConfig:
        """Return the entry of `path`. Files below `dataset.root` have the default weight and genre."""
        return self.sources.get(path) or DirectoryConfig(self.directories[0])


def find_splits(
    root: Path, holdout: float = 0, test_share: float = DEFAULT_TEST_FRACTION
) -> tuple[Split, Split]:
    """Return the paintings and the photos below `root`.

    Args:
        root: The data set's directory.
        holdout: The fraction of the training files that replaces the test files.
        test_share: The fraction of the files to test on, if there is no test directory.
    """
    return _find_domain(root, "paintings", holdout, test_share), _find_domain(
        root, "photos", holdout, test_share
    )


def find_training_splits(config: DatasetConfig) -> tuple[Split, Split]:
    """Return the paintings and the photos of `config.root`, joined with its further directories.

    With neither, they are those of the built-in data set. Further directories give test files only if there
    is no root; `config.holdout` applies to all.
    """
    root = _get_root(config)
    if root is None:
        paintings = photos = Split([], [], [])
    else:
        paintings, photos = find_splits(root, config.holdout, config.test_share)
    test_share = 0 if root else config.test_share
    return (
        _add_directories(paintings, "paintings", config.paintings, config.holdout, test_share),
        _add_directories(photos, "photos", config.photos, config.holdout, test_share),
    )


def build_dataset_manifest(config: DatasetConfig, splits: tuple[Split, Split]) -> Manifest:
    """Return the content hash of each file of `splits`, by a name that survives moving its directory."""
    manifest: Manifest = {}
    root = _get_root(config)
    for domain, split in zip(DOMAIN_LETTERS, splits, strict=True):
        paths = [*split.train, *split.test]
        if root:
            manifest |= build_manifest(root, [path for path in paths if path not in split.sources])
        for name, entry in getattr(config, domain).items():
            hashes = build_manifest(
                entry.directory, [path for path in paths if split.sources.get(path) == entry]
            )
            manifest |= {f"{domain}.{name}/{file_name}": digest for file_name, digest in hashes.items()}
    return manifest


def find_photos(root: Path, test_share: float = DEFAULT_TEST_FRACTION) -> Split:
    """Return the photos of the data set at `root`, or of a directory that holds only photos."""
    if not root.is_dir() or {path.name.lower() for path in root.iterdir()} & {"trainb", "photos"}:
        return _find_domain(root, "photos", 0, test_share)
    return _split_by_name(find_images(root), root, test_share, TEST_SALT)


def _get_root(config: DatasetConfig) -> Path | None:
    if config.root or config.paintings or config.photos:
        return config.root
    return ensure_builtin_dataset()


def _find_domain(root: Path, domain: str, holdout: float, test_share: float) -> Split:
    require(root.is_dir(), f"no data set at {root}: {LAYOUT_HELP}")
    directories = {path.name.lower(): path for path in root.iterdir() if path.is_dir()}
    directory = directories.get(f"train{DOMAIN_LETTERS[domain]}") or directories.get(domain) or root / domain
    files = find_images(directory) if directory.is_dir() else []
    require(files, f"no {domain} in {root}: {LAYOUT_HELP}")
    test_directory = directories.get(f"test{DOMAIN_LETTERS[domain]}")
    if test_directory and (test_files := find_images(test_directory)):
        split = Split(files, test_files, [directory, test_directory])
    else:
        split = _split_by_name(files, directory, test_share, TEST_SALT)
    return _split_by_name(split.train, directory, holdout, HOLDOUT_SALT) if holdout else split


def _add_directories(
    split: Split, domain: str, entries: Mapping[str, DirectoryConfig], holdout: float, test_share: float
) -> Split:
    result = Split([*split.train], [*split.test], [*split.directories])
    for name, entry in entries.items():
        if not entry.weight:
            continue
        setting = f"dataset.{domain}.{name}.directory={entry.directory}"
        require(entry.directory.is_dir(), f"{setting} is not a directory")
        files = find_images(entry.directory)
        require(files, f"{setting} holds no images")
        for other in result.directories:
            first, second = entry.directory.resolve(), other.resolve()
            require(
                not (first.is_relative_to(second) or second.is_relative_to(first)),
                f"{setting} overlaps {other}",
            )
        addition = _split_by_name(files, entry.directory, test_share, TEST_SALT)
        if holdout:
            addition = _split_by_name(addition.train, entry.directory, holdout, HOLDOUT_SALT)
        result.train.extend(addition.train)
        result.test.extend(addition.test)
        result.directories.append(entry.directory)
        result.sources.update(dict.fromkeys(files, entry))
    require(result.train, f"the data set has no {domain}: give dataset.root, or an entry in dataset.{domain}")
    return result


def _split_by_name(files: list[Path], directory: Path, test_fraction: float, salt: str) -> Split:
    """A file's split depends on its own name alone, so adding files moves none."""

    def hash_name(path: Path) -> float:
        name = unicodedata.normalize("NFC", path.relative_to(directory).as_posix())
        return int.from_bytes(hashlib.sha256(ascii((salt, name)).encode()).digest()[:4]) / 2**32

    train = [path for path in files if hash_name(path) >= test_fraction]
    test = [path for path in files if hash_name(path) < test_fraction]
    return Split(train, test, [directory]) if train else Split(files, [], [directory])
