"""The figures of one test set: image grids with a column for each method, and charts."""

from dataclasses import dataclass, field

import numpy as np
from PIL import Image

from painting2photo.config.evaluator import SEGMENTATION
from painting2photo.evaluation.grid_files import EVALUATION_DIRECTORY_NAME, list_grid_names, read_grid_row
from painting2photo.io.image_ops import make_image_grid
from painting2photo.reporting.charts import TRADEOFF_KEYS, plot_loss_curves, plot_tradeoff
from painting2photo.reporting.notes import RAW_LABEL
from painting2photo.reporting.runs import Method

DETAIL_ZOOM = 3
DETAIL_COUNT = 4
STRIDES_PER_WINDOW = 3

type ImageColumns = dict[str, list[Image.Image]]
"""The images of each column of a grid, by its header."""


@dataclass(frozen=True)
class Figure:
    """A chart's panels, or one image grid with its column headers in `columns`. `key` names it in W&B."""

    key: str
    title: str
    images: list[Image.Image]
    columns: list[str] = field(default_factory=list)


def build_figures(methods: list[Method]) -> list[Figure]:
    """Return the figures for which the runs of `methods` stored data."""
    figures = _build_grid_figures(methods)
    if scored_methods := [method for method in methods if all(map(method.list_scores, TRADEOFF_KEYS))]:
        title = "Realism against faithfulness: lower left is better"
        figures.append(Figure("tradeoff", title, plot_tradeoff(scored_methods)))
    if loss_panels := plot_loss_curves(methods):
        title = "Weighted losses, both directions summed; one line for each seed"
        figures.append(Figure("losses", title, loss_panels))
    return figures


def _build_grid_figures(methods: list[Method]) -> list[Figure]:
    examples = _read_columns(methods, "examples")
    grids = [
        ("comparison", "Comparison", examples),
        ("details", f"Details, enlarged {DETAIL_ZOOM} times", _enlarge_details(examples)),
        (
            "nearest",
            "The nearest training photo to each image of the comparison",
            _read_columns(methods, "nearest"),
        ),
    ]
    directories = [run.directory / EVALUATION_DIRECTORY_NAME for method in methods for run in method.runs]
    names = {name for directory in directories for name in list_grid_names(directory)}
    for name in sorted(names - {"examples", "nearest"}):
        task, _, backbone = name.partition("-")
        if task == SEGMENTATION and backbone:
            title = f"Masks by {backbone}: true positives green, false positives red, false negatives blue"
            grids.append((f"overlays-{backbone}", title, _read_columns(methods, name)))
        else:
            grids.append((name, name, _read_columns(methods, name)))
    return [
        Figure(key, title, [make_image_grid(list(zip(*columns.values(), strict=False)))], list(columns))
        for key, title, columns in grids
        if columns
    ]


def _read_columns(methods: list[Method], grid_name: str) -> ImageColumns:
    """Read the raw images once, then each method's from the first of its runs that stored `grid_name`."""
    raw_images: list[Image.Image] = []
    columns = {}
    for method in methods:
        for run in method.runs:
            directory = run.directory / EVALUATION_DIRECTORY_NAME
            if images := read_grid_row(directory, grid_name, "translated"):
                columns[method.label] = images
                raw_images = raw_images or read_grid_row(directory, grid_name, "raw")
                break
    return {RAW_LABEL: raw_images} | columns if raw_images else columns


def _enlarge_details(columns: ImageColumns) -> ImageColumns:
    boxes = [_find_salient_crop(image) for image in columns.get(RAW_LABEL, [])[:DETAIL_COUNT]]
    if not boxes:
        return {}
    return {
        label: [image.resize(image.size, box=box) for image, box in zip(images, boxes, strict=False)]
        for label, images in columns.items()
    }


def _find_salient_crop(image: Image.Image) -> tuple[int, int, int, int]:
    """Return the square with the most contrast and saturation, seldom blank paper or an inscription."""
    pixels = np.asarray(image, float)
    contrast = np.linalg.norm(pixels - np.median(pixels, (0, 1)), axis=2)
    saliency = contrast + np.ptp(pixels, axis=2)
    side = image.width // DETAIL_ZOOM
    stride = side // STRIDES_PER_WINDOW
    boxes = [
        (left, top, left + side, top + side)
        for left in range(0, image.width - side, stride)
        for top in range(0, image.height - side, stride)
    ]
    scores = [saliency[top:bottom, left:right].mean() for left, top, right, bottom in boxes]
    return boxes[np.argmax(scores)]
