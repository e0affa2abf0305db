"""The box structure that JPEG 2000, HEIF and AVIF files share."""

import io
import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from painting2photo.io.decoder_context import UnsupportedImageError

IMAGE_DATA_BOXES = {b"meta", b"mdat", b"moov", b"jp2h", b"jp2c"}


class Box(NamedTuple):
    """The type of a box, and the offsets of its header, its payload and its end."""

    type: bytes
    offset: int
    payload_offset: int
    end_offset: int


def iterate_boxes(file: BinaryIO) -> Iterator[Box]:
    """Yield the top-level boxes of `file`. Raise if a box with image data extends past its end."""
    file_size = file.seek(0, io.SEEK_END)
    offset = 0
    while offset + 8 <= file_size:
        file.seek(offset)
        length, box_type = struct.unpack(">I4s", file.read(8))
        if length == 1:
            length = int.from_bytes(file.read(8))
        end_offset = offset + length if length else file_size
        if end_offset > file_size and box_type in IMAGE_DATA_BOXES:
            raise UnsupportedImageError(f"the file is truncated: {file_size} of {end_offset} bytes")
        if not file.tell() <= end_offset <= file_size:
            return  # Trailing data that is not a box.
        yield Box(box_type, offset, file.tell(), end_offset)
        offset = end_offset


def read_payload(file: BinaryIO, box: Box) -> bytes:
    """Return the payload of `box`."""
    file.seek(box.payload_offset)
    return file.read(box.end_offset - box.payload_offset)


def parse_child_boxes(payload: bytes) -> dict[bytes, bytes]:
    """Return the payload of the first box of each type in `payload`."""
    file = io.BytesIO(payload)
    return {box.type: read_payload(file, box) for box in reversed(list(iterate_boxes(file)))}


def encode_box(box_type: bytes, payload: bytes) -> bytes:
    """Return a box of `box_type` that holds `payload`."""
    return struct.pack(">I4s", 8 + len(payload), box_type) + payload
