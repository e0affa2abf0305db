"""The schema of the `dataset` settings. conf/train.yaml gives their values and explains each."""

import math
from dataclasses import dataclass, field
from pathlib import Path

from painting2photo.errors import require

MIN_CROP_SIZE = 32
MAX_CROP_SIZE = 2048
MAX_SCALE = 4096
MAX_RESIZE_FACTOR = 4


def get_dataset_name(root: Path | None, holdout: float, default_name: str = "builtin") -> str:
    """Return the name under which a report groups the runs on `root` with this `holdout`."""
    name = root.resolve().name if root else default_name
    return f"{name} (holdout {holdout:g})" if holdout else name


def validate_split_fractions(dataset: object) -> None:
    for name in "holdout", "test_share":
        value = getattr(dataset, name) or 0
        require(0 <= value < 1, f"dataset.{name} must be at least 0 and below 1, not {value}")


@dataclass
class DirectoryConfig:
    """A directory of paintings or photos.

    Attributes:
        directory: Its path.
        weight: How often each of its images is sampled, relative to other images. 0 leaves it out.
        genre: A name that discriminators and loss terms receive as an index.
    """

    directory: Path
    weight: float = 1.0
    genre: str = ""


@dataclass
class DatasetConfig:
    """The training images, and how they are cropped."""

    root: Path | None
    size: int
    scale: int
    photo_scale: int
    batch_size: int
    holdout: float
    test_share: float = 0.1
    zoom: float = 1.0
    ageing: float = 0.0
    magnify: float = 1.0
    paintings: dict[str, DirectoryConfig] = field(default_factory=dict)
    photos: dict[str, DirectoryConfig] = field(default_factory=dict)

    def __post_init__(self) -> None:
        require(
            MIN_CROP_SIZE <= self.size <= MAX_CROP_SIZE,
            f"dataset.size must be from {MIN_CROP_SIZE} to {MAX_CROP_SIZE}, not {self.size}",
        )
        for name in "scale", "photo_scale":
            value = getattr(self, name)
            require(
                self.size <= value <= MAX_SCALE,
                f"dataset.{name} must be from dataset.size ({self.size}) to {MAX_SCALE}, not {value}",
            )
        require(self.batch_size > 0, f"dataset.batch_size must be positive, not {self.batch_size}")
        for name in "zoom", "magnify":
            value = getattr(self, name)
            require(
                1 <= value <= MAX_RESIZE_FACTOR,
                f"dataset.{name} must be from 1 to {MAX_RESIZE_FACTOR}, not {value}",
            )
        require(0 <= self.ageing <= 1, f"dataset.ageing must be from 0 to 1, not {self.ageing}")
        validate_split_fractions(self)
        for domain in "paintings", "photos":
            for name, entry in getattr(self, domain).items():
                require(
                    0 <= entry.weight < math.inf,
                    f"dataset.{domain}.{name}.weight must be a number from 0 up, not {entry.weight}",
                )

    @property
    def name(self) -> str:
        return get_dataset_name(self.root, self.holdout, "mixed" if self.paintings else "builtin")
