"""Which directories of a TIFF file are full pages."""

import math
import struct
from contextlib import suppress

from tifffile import PHOTOMETRIC, TiffFile, TiffFileError, TiffPage

from painting2photo.io.decoder_context import UnsupportedImageError

REDUCED_IMAGE, TRANSPARENCY_MASK = 1, 4  # Bits of the NewSubfileType tag.


def read_directories(tiff: TiffFile) -> list[TiffPage]:
    """Return the main directories of `tiff`, followed by their SubIFDs."""
    directories: list[TiffPage] = []
    with suppress(TiffFileError, struct.error):  # Reported below, as an offset that was not followed.
        for page in tiff.pages:
            directories.append(page.aspage())
    next_offset = _read_next_offset(tiff, directories[-1]) if directories else None
    if next_offset not in {0, *(page.offset for page in directories)}:
        raise UnsupportedImageError(f"TIFF page {len(directories) + 1} is truncated or damaged")
    return directories + [child.aspage() for page in directories for child in page.pages or ()]


def _read_next_offset(tiff: TiffFile, page: TiffPage) -> int:
    """Return the offset of the directory after `page`. tifffile only logs an invalid one."""
    layout, file = tiff.tiff, tiff.filehandle
    file.seek(page.offset)
    (tag_count,) = struct.unpack(layout.tagnoformat, file.read(layout.tagnosize))
    file.seek(page.offset + layout.tagnosize + tag_count * layout.tagsize)
    return struct.unpack(layout.offsetformat, file.read(layout.offsetsize).ljust(layout.offsetsize, b"\0"))[0]


def select_full_pages(directories: list[TiffPage]) -> list[int]:
    """Return the indices of `directories` that are not previews, pyramid levels or masks.

    If there is none, return the index of the largest directory.
    """
    indices: list[int] = []
    for index, page in enumerate(directories):
        is_auxiliary = page.subfiletype & (REDUCED_IMAGE | TRANSPARENCY_MASK)
        if is_auxiliary or page.photometric == PHOTOMETRIC.MASK or not page.imagewidth:
            continue
        if not (indices and _is_pyramid_level(page, directories[indices[-1]])):
            indices.append(index)
    return indices or [max(range(len(directories)), key=lambda index: directories[index].imagewidth)]


def _is_pyramid_level(page: TiffPage, base: TiffPage) -> bool:
    """Detect a level without the reduced-image flag: both are tiled, and differ by a power of two."""
    factor = 2 ** round(math.log2(base.imagewidth / page.imagewidth))
    return (
        page.is_tiled
        and base.is_tiled
        and factor > 1
        and abs(base.imagewidth / factor - page.imagewidth) <= 1
        and abs(base.imagelength / factor - page.imagelength) <= 1
    )
