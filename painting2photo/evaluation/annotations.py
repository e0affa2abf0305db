"""The ground truth of a data set: each image's class and mask."""

import dataclasses
import logging
from collections.abc import Container
from pathlib import Path

from painting2photo.data.labels import find_labels, find_masks
from painting2photo.data.splits import Split
from painting2photo.io.discovery import find_images
from painting2photo.io.matching import format_examples

IMAGE_DIRECTORIES = {"traina", "trainb", "testa", "testb", "paintings", "photos"}
log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Annotations:
    """The class name and the mask file of each image that has one, by the image's path."""

    labels: dict[Path, str]
    masks: dict[Path, Path]


def find_annotations(root: Path, splits: list[Split], labels: Path | None, masks: Path | None) -> Annotations:
    """Find the labels and masks of the images of `splits`.

    `labels` defaults to labels.csv in `root`, or else to class directories; `masks`, to masks/ in `root`.
    `splits` ends with the photos. Training paintings need no label or mask, since no probe sees them.
    """
    images = [path for split in splits for path in (*split.train, *split.test)]
    probed_images = [*(path for split in splits for path in split.test), *splits[-1].train]
    # Names are matched against the whole data set, of which finetune and dataset.holdout use a part.
    all_images = [
        path
        for directory in sorted(root.iterdir())
        if directory.name.lower() in IMAGE_DIRECTORIES and directory.is_dir()
        for path in find_images(directory)
    ]
    if labels is None and (root / "labels.csv").is_file():
        labels = root / "labels.csv"
    if masks is None and (root / "masks").is_dir():
        masks = root / "masks"

    classes: dict[Path, str] = {}
    if labels:
        classes = find_labels(labels, images, all_images)
    else:
        for directory in {directory for split in splits for directory in split.directories}:
            directory_images = [path for path in images if path.is_relative_to(directory)]
            classes |= find_labels(directory, directory_images, all_images)
    mask_files = find_masks(masks, images, all_images) if masks else {}
    if labels or classes:
        _warn_of_missing_annotations("label", probed_images, classes, root)
    if masks:
        _warn_of_missing_annotations("mask", probed_images, mask_files, root)
    return Annotations(classes, mask_files)


def _warn_of_missing_annotations(
    annotation: str, images: list[Path], annotated: Container[Path], root: Path
) -> None:
    if missing := [path.relative_to(root) for path in images if path not in annotated]:
        log.warning(
            f"Images with no {annotation}, which the probes skip: "
            f"{len(missing)} of {len(images)} ({format_examples(missing)})"
        )
