"""The stored samples of a TIFF page, read in bands so that a large scan is never held at full depth."""

from collections.abc import Iterator

import numpy as np
from tifffile import TiffPage

from painting2photo.io.decoder_context import UnsupportedImageError
from painting2photo.io.srgb import BAND_PIXELS, split_into_bands


def check_complete(page: TiffPage) -> None:
    """Raise if a strip or tile of `page` extends past the end of the file."""
    file_size = page.parent.filehandle.size
    end_offset = max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=False)), default=0)
    if page.is_final:  # Some encoders overstate the byte count of the last strip.
        end_offset = page.dataoffsets[0] + page.nbytes
    if end_offset > file_size:
        raise UnsupportedImageError(f"the file is truncated: {file_size} of {end_offset} bytes")
    if not any(page.databytecounts) or not any(page.dataoffsets):
        raise UnsupportedImageError("the TIFF page has no image data: the file is truncated or damaged")


def read_bands(page: TiffPage) -> Iterator[np.ndarray]:
    """Yield the rows of `page` from top to bottom, as arrays of shape (rows, width, channels)."""
    plane_count, _, height, width, channel_count = page.shaped
    segment_height = 1 if page.is_final else page.tilelength or page.rowsperstrip
    row_count = max(BAND_PIXELS // width // segment_height, 1) * segment_height
    read_plane = _read_uncompressed_rows if page.is_final else _decode_segments
    for top in range(0, height, row_count):
        planes = np.zeros((plane_count, min(row_count, height - top), width, channel_count), page.dtype)
        for plane_index, plane in enumerate(planes):
            read_plane(page, plane_index, top, plane)
        yield from split_into_bands(planes[0] if plane_count == 1 else np.moveaxis(planes[..., 0], 0, 2))


def _read_uncompressed_rows(page: TiffPage, plane_index: int, top: int, output: np.ndarray) -> None:
    file = page.parent.filehandle
    file.seek(page.dataoffsets[0] + (plane_index * page.imagelength + top) * output[0].nbytes)
    stored_type = output.dtype.newbyteorder(page.parent.byteorder)
    output[:] = np.frombuffer(file.read(output.nbytes), stored_type).reshape(output.shape)


def _decode_segments(page: TiffPage, plane_index: int, top: int, output: np.ndarray) -> None:
    """Decode into `output` the strips or tiles of one plane that start at row `top`."""
    file = page.parent.filehandle
    segment_height = page.tilelength or page.rowsperstrip
    column_count = -(-page.imagewidth // (page.tilewidth or page.imagewidth))
    first_row = plane_index * -(-page.imagelength // segment_height) + top // segment_height
    end_row = first_row - (-len(output) // segment_height)
    for index in range(first_row * column_count, end_row * column_count):
        if index >= len(page.dataoffsets) or not page.databytecounts[index]:
            raise UnsupportedImageError(f"TIFF strip or tile {index} is missing")
        file.seek(page.dataoffsets[index])
        data = file.read(page.databytecounts[index])
        segment, (_, _, y, x, _), _ = page.decode(
            data, index, jpegtables=page.jpegtables, jpegheader=page.jpegheader
        )
        assert segment is not None
        target = output[y - top : y - top + segment_height, x : x + (page.tilewidth or page.imagewidth)]
        target[:] = segment[0, : target.shape[0], : target.shape[1]]
