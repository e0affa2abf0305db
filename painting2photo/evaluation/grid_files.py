"""The files of an evaluation's image grids: NAME.jpg to look at, and NAME/ROW-INDEX.jpg for reports."""

from pathlib import Path

from PIL import Image

from painting2photo.io.image_ops import make_image_grid
from painting2photo.io.reader import read_image
from painting2photo.io.writer import write_image

EVALUATION_DIRECTORY_NAME = "evaluation"
COMPARED_ROWS = ("raw", "translated")
"""The rows that a report compares between methods."""
LEGACY_ROW_NAMES = {
    "examples": COMPARED_ROWS,
    "nearest": ("raw_queries", "raw", "translated_queries", "translated"),
    "segmentation": COMPARED_ROWS,
}
"""The rows of the grids of older runs, which stored NAME.jpg alone, by the first word of NAME."""


def write_grid_files(rows: dict[str, list[Image.Image]], directory: Path, name: str) -> Image.Image:
    """Write the grid of `rows`, and each image of the compared rows. Returns the grid."""
    grid = make_image_grid(list(rows.values()))
    write_image(grid, directory / f"{name}.jpg")
    for row_name in COMPARED_ROWS:
        images = rows.get(row_name, [])
        for index, image in enumerate(images):
            write_image(image, _get_cell_path(directory, name, row_name, index))
        # A resumed run may have fewer images. Readers stop at the first missing index.
        _get_cell_path(directory, name, row_name, len(images)).unlink(missing_ok=True)
    return grid


def list_grid_names(directory: Path) -> list[str]:
    """Return the names of the grids in `directory`, which need not exist."""
    return sorted(path.stem for path in directory.glob("*.jpg"))


def read_grid_row(directory: Path, name: str, row_name: str) -> list[Image.Image]:
    """Return the images of one of COMPARED_ROWS, or an empty list if they are not stored."""
    if not (directory / name).is_dir():
        return _crop_legacy_row(directory / f"{name}.jpg", row_name)
    images: list[Image.Image] = []
    while (path := _get_cell_path(directory, name, row_name, len(images))).exists():
        images.append(read_image(path))
    return images


def _get_cell_path(directory: Path, name: str, row_name: str, index: int) -> Path:
    return directory / name / f"{row_name}-{index}.jpg"


def _crop_legacy_row(path: Path, row_name: str) -> list[Image.Image]:
    row_names = LEGACY_ROW_NAMES.get(path.stem.partition("-")[0])
    if row_names is None or not path.exists():
        return []
    grid = read_image(path)
    side = grid.height // len(row_names)
    top = side * row_names.index(row_name)
    return [grid.crop((left, top, left + side, top + side)) for left in range(0, grid.width, side)]
