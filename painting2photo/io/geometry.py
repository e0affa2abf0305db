"""Orientation and resolution metadata."""

from typing import Any

from PIL import ExifTags, Image

type Resolution = tuple[float, float]
"""Horizontal and vertical dots per inch."""

UNITS_PER_INCH = {2: 1.0, 3: 2.54}
"""By the ResolutionUnit tag of TIFF and EXIF."""
TRANSPOSITIONS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
"""By the Orientation tag of TIFF and EXIF."""


def normalize_resolution(horizontal: Any, vertical: Any, unit: int = 2) -> Resolution | None:
    """Convert tag values in `unit` to dots per inch. Return None for absent or placeholder values."""
    try:
        values = [float(value) * UNITS_PER_INCH[unit] for value in (horizontal, vertical)]
    except KeyError, TypeError, ValueError, ZeroDivisionError:
        return None
    if not all(1 < value <= 65535 for value in values):
        return None
    # Formats that store whole dots per metre turn 300 dpi into 299.9994.
    x, y = (float(round(value)) if abs(value - round(value)) < 0.02 else value for value in values)
    return x, y


def find_resolution(image: Image.Image) -> Resolution | None:
    """Return the resolution that the file of `image` states, along the axes of the decoded pixels."""
    # Without a JFIF unit, Pillow reports 72 dpi or the horizontal EXIF value for both axes.
    is_reliable = image.format not in ("JPEG", "MPO") or image.info.get("jfif_unit") in (1, 2)
    if is_reliable and (resolution := normalize_resolution(*image.info.get("dpi", (0, 0)))):
        return resolution
    exif, tags = image.getexif(), ExifTags.Base
    resolution = normalize_resolution(
        exif.get(tags.XResolution), exif.get(tags.YResolution), exif.get(tags.ResolutionUnit, 2)
    )
    return _orient_resolution(resolution, image.info.get("original_orientation"))  # libheif has rotated it.


def _orient_resolution(resolution: Resolution | None, orientation: int | None) -> Resolution | None:
    return (resolution[1], resolution[0]) if resolution and orientation in (5, 6, 7, 8) else resolution


def orient_image(image: Image.Image, orientation: int, resolution: Resolution | None) -> Image.Image:
    """Return `image` upright and detached from its file, with `resolution` as its only metadata."""
    if orientation in TRANSPOSITIONS:
        image = image.transpose(TRANSPOSITIONS[orientation])
    detached = image._new(image.im)  # Shares the pixels: a copy would double the memory of a scan.
    resolution = _orient_resolution(resolution, orientation)
    detached.info, detached.readonly = {"dpi": resolution} if resolution else {}, image.readonly
    return detached
