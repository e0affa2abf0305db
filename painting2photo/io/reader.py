"""Image files of any supported format, read as upright 8-bit sRGB."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, Protocol

from PIL import Image, ImageFile

from painting2photo.errors import require
from painting2photo.io.decoder_context import check_pixel_limit, convert_decoder_errors
from painting2photo.io.jpeg2000 import SIGNATURES, Jpeg2000Decoder
from painting2photo.io.pillow_decoder import PillowDecoder, convert_pillow_image, open_with_pillow

TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


class Decoder(Protocol):
    """An open image file, of which only the headers have been read."""

    def list_pages(self) -> list[int]:
        """Return the indices of the full pages."""

    def get_size(self, page_index: int) -> tuple[int, int]:
        """Return the stored width and height of a page."""

    def decode(self, page_index: int, minimum_side: int | None) -> Image.Image:
        """Return a page as upright sRGB. It may be reduced, to no less than `minimum_side` on each side."""


def _create_decoder(file: BinaryIO) -> Decoder:
    signature = file.read(8)
    if signature.startswith(TIFF_SIGNATURES):
        from painting2photo.io.tiff_decoder import TiffDecoder  # Imports tifffile, which is slow to load.

        return TiffDecoder(file)
    if signature.startswith(SIGNATURES):
        return Jpeg2000Decoder(file)
    return PillowDecoder(file)


@contextmanager
def _open_page(path: Path, page: int | None) -> Iterator[tuple[Decoder, int]]:
    with convert_decoder_errors(path), path.open("rb") as file:
        decoder = _create_decoder(file)
        pages = decoder.list_pages()
        require(page is None or page in pages, f"{path} has no full page with index {page}")
        page_index = pages[0] if page is None else page
        check_pixel_limit(decoder.get_size(page_index))
        yield decoder, page_index


@contextmanager
def open_image_file(path: Path) -> Iterator[ImageFile.ImageFile]:
    """Open `path` with Pillow, unconverted. Any failure inside the block becomes a `UserError`."""
    with convert_decoder_errors(path), path.open("rb") as file:
        yield open_with_pillow(file)


def list_pages(path: Path) -> list[int]:
    """Return the indices of the full pages of `path`, from its headers.

    Only TIFF and HEIF files have several. Previews, pyramid levels and masks are excluded, and the primary
    image of a HEIF file comes first.
    """
    with convert_decoder_errors(path), path.open("rb") as file:
        return _create_decoder(file).list_pages()


def read_stored_size(path: Path, page: int | None = None) -> tuple[int, int]:
    """Return the width and height of `page` (by default the first full page), before any rotation."""
    with _open_page(path, page) as (decoder, page_index):
        return decoder.get_size(page_index)


def read_image(path: Path, at_least: int | None = None, page: int | None = None) -> Image.Image:
    """Read `page` (by default the first full page), with any stated resolution in `info["dpi"]`.

    With `at_least`, a JPEG or HEIF image may be reduced, to no less than that on each side.
    """
    with _open_page(path, page) as (decoder, page_index):
        return decoder.decode(page_index, at_least)


def normalize_image(image: Image.Image) -> Image.Image:
    """Convert an `image` that the caller opened or created as `read_image` would, without modifying it."""
    filename = getattr(image, "filename", "")
    is_undecoded_file = getattr(image, "tile", None) and os.path.isfile(filename)
    if is_undecoded_file and image.format in ("TIFF", "JPEG2000"):  # Pillow misreads some of their layouts.
        return read_image(Path(os.fsdecode(filename)), page=image.tell() or None)
    with convert_decoder_errors("the image"):
        duplicate = image.copy()
        duplicate.format = image.format
        duplicate._exif = image.getexif()
        return convert_pillow_image(duplicate)
