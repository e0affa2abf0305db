"""Training images of the subject probe: photos with masks, whole or cropped, and photos with no subject."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from painting2photo.data.labels import find_masks
from painting2photo.errors import require
from painting2photo.io.discovery import find_images
from painting2photo.io.masks import read_mask
from painting2photo.io.reader import read_image

NEGATIVE_FRACTION = 0.07
"""The number of photos with no subject, relative to the number with a mask."""
CROP_PROBABILITY = 0.55
CROP_MARGIN_RANGE = (-0.1, 0.35)
"""The margin of a crop on each side, relative to the subject's size. A negative one cuts the subject."""
BOTTOM_MARGIN_RANGE = (-0.55, 0.3)
"""Portraits show only the upper part of their subject."""

type Example = tuple[Path, Path | None]
"""A photo and its mask, or None if the photo has no subject."""


def list_examples(directories: Sequence[Path], rng: np.random.Generator) -> tuple[list[Example], ...]:
    """Return the examples with a mask and those without, each in random order.

    A directory with masks/ holds its photos in photos/. Any other holds photos with no subject.
    """
    positives: list[Example] = []
    negatives: list[Example] = []
    for directory in directories:
        if (directory / "masks").is_dir():
            require((directory / "photos").is_dir(), f"input={directory} has masks/ but no photos/")
            positives += sorted(find_masks(directory / "masks", find_images(directory / "photos")).items())
        else:
            negatives += [(path, None) for path in find_images(directory)]
    require(positives, "task=subject needs an input directory with photos/ and masks/ of the same names")
    return tuple([group[index] for index in rng.permutation(len(group))] for group in (positives, negatives))


def select_examples(directories: Sequence[Path], image_count: int, rng: np.random.Generator) -> list[Example]:
    """Return at most `image_count` examples with a mask, followed by some without."""
    positives, negatives = list_examples(directories, rng)
    positives = positives[:image_count]
    return positives + negatives[: max(round(NEGATIVE_FRACTION * len(positives)), 1)]


def load_examples(
    examples: Sequence[Example], rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the uint8 RGB image and the boolean mask of each example. Some are cropped around the subject."""
    for photo_path, mask_path in examples:
        image = np.asarray(read_image(photo_path))
        mask = read_mask(mask_path) if mask_path else np.zeros(image.shape[:2], bool)
        require(mask.shape == image.shape[:2], f"the mask {mask_path} must have the size of {photo_path}")
        if mask.any() and rng.random() < CROP_PROBABILITY:
            crop = _sample_crop(mask, rng)
            image, mask = image[crop], mask[crop]
        yield image, mask


def _sample_crop(mask: np.ndarray, rng: np.random.Generator) -> tuple[slice, slice]:
    x, y, width, height = cv2.boundingRect(mask.astype(np.uint8))
    left, top, right = rng.uniform(*CROP_MARGIN_RANGE, 3)
    bottom = rng.uniform(*BOTTOM_MARGIN_RANGE)
    rows = slice(max(int(y - top * height), 0), int(y + (1 + bottom) * height) + 1)
    columns = slice(max(int(x - left * width), 0), int(x + (1 + right) * width) + 1)
    return rows, columns
