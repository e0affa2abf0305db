"""Image sizes, crops and grids, and even sampling of sequences."""

from collections.abc import Sequence

from PIL import Image, ImageOps


def scale_to_short_side(size: tuple[int, int], short_side: int) -> tuple[int, int]:
    """Return the size that has the aspect ratio of `size` and a short side of `short_side` pixels."""
    ratio = short_side / min(size)
    return round(size[0] * ratio), round(size[1] * ratio)


def sample_evenly[T](items: Sequence[T], count: int) -> list[T]:
    """Return at most `count` of `items`, at evenly spaced indices."""
    count = min(count, len(items))
    return [items[index * len(items) // count] for index in range(count)]


def crop_center_square(image: Image.Image, side: int) -> Image.Image:
    """Return the largest centered square of `image`, resized to `side` pixels."""
    return ImageOps.fit(image, (side, side), Image.Resampling.BICUBIC)


def make_image_grid(rows: Sequence[Sequence[Image.Image]]) -> Image.Image:
    """Join images of equal size into one RGB image. Short rows are padded with white."""
    width, height = rows[0][0].size
    column_count = max(map(len, rows))
    grid = Image.new("RGB", (width * column_count, height * len(rows)), "white")
    for row_index, row in enumerate(rows):
        for column_index, image in enumerate(row):
            grid.paste(image, (column_index * width, row_index * height))
    return grid
