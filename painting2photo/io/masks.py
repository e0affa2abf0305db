"""Read a mask file, in any form that annotation tools and image editors save, as a boolean array."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from painting2photo.errors import require
from painting2photo.io.reader import list_pages, open_image_file

BLACK_LIMIT = 32
"""8-bit values below this are black, with compression noise, or else class indices."""
VOID_INDEX = 255
VOID_COLOR = (224, 224, 192)
"""PASCAL VOC marks outlines with this index and palette color. They are not foreground."""
MAX_INDEX_WITH_VOID = 63
"""With larger values than this in a grayscale mask, VOID_INDEX is an ordinary gray level."""


def read_mask(path: Path) -> np.ndarray:
    """Return the foreground of the mask at `path`: a boolean array, with its EXIF orientation applied."""
    pages = list_pages(path)
    require(len(pages) == 1, f"the mask {path} has {len(pages)} pages: save it as one image")
    with open_image_file(path) as stored:
        stored.seek(pages[0])
        is_indexed = stored.mode == "P" and stored.format != "GIF"  # GIF encoders reorder the palette.
        image = ImageOps.exif_transpose(stored)
    if image.mode.startswith(("I", "F")):
        values = np.nan_to_num(np.asarray(image, np.float32)).clip(min=0)
        return _find_foreground(path, (255 * values).round() if values.max() <= 1 else values, has_void=True)

    rgba = np.asarray(image.convert("RGBA"))
    colors, alpha = rgba[..., :3], rgba[..., 3]
    visible = alpha > alpha.max() / 2  # An overlay's foreground is only partly opaque.
    is_gray = bool((colors[..., :1] == colors).all())
    void = np.zeros_like(visible)
    if is_indexed and not is_gray:
        indices = np.asarray(image)
        if ((indices != 0) & (indices != VOID_INDEX)).any():
            void = indices == VOID_INDEX
    if not visible.all() and not _has_black_background(colors[visible]):
        return visible & ~void

    background = (0, 0, 0) if is_gray else _find_background_color(image, colors, is_indexed)
    red, green, blue = (np.abs(colors[..., i].astype(np.int16) - background[i]) for i in range(3))
    values = np.maximum(np.maximum(red, green), blue).astype(np.uint8)
    if not is_gray and background == (0, 0, 0):
        outline = (colors == VOID_COLOR).all(axis=2)
        if values[~outline].any():
            void |= outline
    values[void | ~visible] = 0
    return _find_foreground(path, values, has_void=is_gray)


def _has_black_background(colors: np.ndarray) -> bool:
    """Whether `colors`, of shape (count, 3), are flat regions on black, and not a cut-out of a photo."""
    is_black = ~colors.any(axis=1)
    if is_black.all() or is_black.mean() < 0.05:
        return False
    counts = np.unique(colors @ np.array([65536, 256, 1]), return_counts=True)[1]
    return bool(np.sort(counts)[-8:].sum() > 0.9 * len(colors))


def _find_background_color(image: Image.Image, colors: np.ndarray, is_indexed: bool) -> tuple[int, ...]:
    """Palette index 0, or else black, or else the most frequent color on the border."""
    border = np.concatenate([colors[0], colors[-1], colors[:, 0], colors[:, -1]])
    unique_colors, counts = np.unique(border, axis=0, return_counts=True)
    border_color = tuple(unique_colors[counts.argmax()].tolist())
    if is_indexed:
        first_color = tuple((image.getpalette() or [0, 0, 0])[:3])
        # A quantizer gives index 0 to any color, so a black or white border overrides it.
        is_neutral = max(border_color) < BLACK_LIMIT or min(border_color) > 255 - BLACK_LIMIT
        return border_color if is_neutral and any(first_color) else first_color
    return (0, 0, 0) if (colors < BLACK_LIMIT).all(axis=2).any() else border_color


def _find_foreground(path: Path, values: np.ndarray, has_void: bool) -> np.ndarray:
    """Every label but the lowest in a label image; the values above half the level in a continuous one."""
    minimum, maximum = float(values.min()), float(values.max())
    if minimum == maximum:
        return values > 0
    require(
        minimum == 0 or maximum >= BLACK_LIMIT,
        f"the mask {path} has the values {minimum:g} to {maximum:g}: give its background the value 0",
    )
    intermediate = (values > minimum) & (values < maximum)
    if not intermediate.any() or maximum < BLACK_LIMIT:
        return values > minimum

    levels, level_indices, counts = np.unique(values[intermediate], return_inverse=True, return_counts=True)
    # A label fills regions. Anti-aliasing and compression leave their values in thin lines and specks.
    is_label = np.bincount(level_indices, _find_flat_regions(values)[intermediate]) > counts / 2
    if is_label.mean() > 0.5:
        if has_void and maximum == VOID_INDEX and levels[-1] <= MAX_INDEX_WITH_VOID:
            return intermediate
        return values > minimum

    fractions = (levels - minimum) / (maximum - minimum)
    require(
        counts[(fractions > 0.15) & (fractions < 0.85) & ~is_label].sum() < values.size / 2,
        f"{path} is not a mask, since most of it is neither background nor foreground: "
        "save the subject in white on black",
    )
    is_large = counts > 0.05 * (values > (3 * minimum + maximum) / 4).sum()
    foreground_level = float(levels[is_label & is_large & (fractions > 0.25)].min(initial=maximum))
    return values > (minimum + foreground_level) / 2


def _find_flat_regions(values: np.ndarray) -> np.ndarray:
    """The pixels that lie in some 3x3 square of one value."""
    import cv2

    kernel = np.ones((3, 3), np.uint8)
    centers = cv2.erode(values, kernel) == cv2.dilate(values, kernel)
    return cv2.dilate(centers.astype(np.uint8), kernel) > 0
