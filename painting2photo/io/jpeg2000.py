"""The JPEG 2000 decoder and encoder."""

import io
import math
import struct
from typing import BinaryIO

import numpy as np
from PIL import Image

from painting2photo.io.boxes import encode_box, iterate_boxes, parse_child_boxes, read_payload
from painting2photo.io.color_profiles import ROMM_CHROMATICITIES, build_profile
from painting2photo.io.decoder_context import UnsupportedImageError
from painting2photo.io.geometry import Resolution, normalize_resolution, orient_image
from painting2photo.io.srgb import CHANNEL_COUNTS, SampleFormat, convert_array_to_srgb, convert_image_to_srgb

CODESTREAM_SIGNATURE = b"\xff\x4f\xff\x51"
SIGNATURES = (CODESTREAM_SIGNATURE, b"\0\0\0\x0cjP  ")
METRES_PER_INCH = 0.0254
# Enumerated color spaces of the `colr` box.
BILEVEL_INVERTED, CMYK, CIELAB, BILEVEL, SRGB, GRAY, SYCC, ROMM_RGB, ESYCC = 0, 12, 14, 15, 16, 17, 18, 21, 24
SUPPORTED_COLOR_SPACES = {None, BILEVEL_INVERTED, CMYK, CIELAB, BILEVEL, SRGB, GRAY, SYCC, ROMM_RGB, ESYCC}
# Channel types of the `cdef` box.
OPACITY, PREMULTIPLIED_OPACITY = 1, 2


class Jpeg2000Decoder:
    """Reads a JP2 file or a raw codestream."""

    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self.header_boxes: dict[bytes, bytes] = {}
        file.seek(self._find_codestream())
        width, height, left, top, component_count = struct.unpack(">8x4I16xH", file.read(42))
        self.size = width - left, height - top
        self.components = list(struct.iter_unpack("3B", file.read(3 * component_count)))
        """The depth byte and the horizontal and vertical subsampling of each component."""
        color_box = self.header_boxes.get(b"colr", b"\0")
        self.color_space = int.from_bytes(color_box[3:7]) if color_box[0] == 1 else None
        self.profile = color_box[3:] if color_box[0] in (2, 3) else None

    def _find_codestream(self) -> int:
        self.file.seek(0)
        if self.file.read(4) == CODESTREAM_SIGNATURE:
            return 0
        for box in iterate_boxes(self.file):
            if box.type == b"jp2h":
                self.header_boxes = parse_child_boxes(read_payload(self.file, box))
            elif box.type == b"jp2c":
                return box.payload_offset
        raise UnsupportedImageError("the JPEG 2000 file has no codestream: it is truncated or damaged")

    def list_pages(self) -> list[int]:
        return [0]

    def get_size(self, page_index: int) -> tuple[int, int]:
        return self.size

    def decode(self, page_index: int, minimum_side: int | None) -> Image.Image:
        if self.color_space not in SUPPORTED_COLOR_SPACES:
            raise UnsupportedImageError(f"JPEG 2000 color space {self.color_space} is not supported")
        self.file.seek(0)
        if self._is_plain_8_bit():
            # Pillow decodes tile by tile, in a quarter of the memory, but misreads the other layouts.
            image = Image.open(self.file)
            image.load()
            converted = convert_image_to_srgb(image, self.profile)
        else:
            import imagecodecs

            samples = np.atleast_3d(imagecodecs.jpeg2k_decode(self.file.read(), planar=False))
            converted = convert_array_to_srgb(samples, self._get_sample_format(samples.shape[2]))
            if converted.size != self.size:  # Every component is subsampled.
                converted = converted.resize(self.size)
        return orient_image(converted, 1, self._get_resolution())

    def _is_plain_8_bit(self) -> bool:
        return (
            self.components in ([(7, 1, 1)], [(7, 1, 1)] * 3)
            and self.color_space in (SRGB, GRAY, None)
            and not self.header_boxes.keys() & {b"pclr", b"cdef"}
        )

    def _get_sample_format(self, channel_count: int) -> SampleFormat:
        depth_bytes = [component[0] for component in self.components]
        if palette := self.header_boxes.get(b"pclr"):
            depth_bytes[:1] = palette[3 : 3 + palette[2]]
        depths = np.array(depth_bytes[:channel_count])
        value_counts = 2.0 ** ((depths & 0x7F) + 1)
        minimum = np.where(depths & 0x80, -value_counts / 2, 0)  # The high bit marks signed samples.

        profile = build_profile(ROMM_CHROMATICITIES, 1.8) if self.color_space == ROMM_RGB else self.profile
        is_cmyk = self.color_space == CMYK or (profile or b"")[16:20] == b"CMYK"
        is_gray = channel_count < 3 or self.color_space == GRAY
        mode = "CMYK" if is_cmyk and channel_count >= 4 else "L" if is_gray else "RGB"
        has_alpha = channel_count == CHANNEL_COUNTS[mode] + 1
        channel_types = set()
        if definitions := self.header_boxes.get(b"cdef"):
            channel_types = {entry[1] for entry in struct.iter_unpack(">3H", definitions[2:])}
            has_alpha = has_alpha and bool(channel_types & {OPACITY, PREMULTIPLIED_OPACITY})
        return SampleFormat(
            mode,
            minimum + value_counts - 1,
            minimum,
            alpha_index=channel_count - 1 if has_alpha else None,
            is_premultiplied=PREMULTIPLIED_OPACITY in channel_types,
            is_inverted=self.color_space == BILEVEL_INVERTED,
            profile=profile,
        )

    def _get_resolution(self) -> Resolution | None:
        boxes = parse_child_boxes(self.header_boxes.get(b"res ", b""))
        payload = boxes.get(b"resc") or boxes.get(b"resd")  # Capture resolution, or display resolution.
        if not payload:
            return None
        y_count, y_length, x_count, x_length, y_exponent, x_exponent = struct.unpack(">4H2b", payload)
        if not y_length or not x_length:
            return None
        return normalize_resolution(
            x_count / x_length * 10**x_exponent * METRES_PER_INCH,
            y_count / y_length * 10**y_exponent * METRES_PER_INCH,
        )


def write_jpeg2000(image: Image.Image, file: BinaryIO, comment: str, dpi: Resolution | None) -> None:
    """Write `image` losslessly to `file` as JP2."""
    buffer = io.BytesIO()  # Pillow's encoder never returns if a write fails.
    image.save(buffer, "JPEG2000", comment=comment)
    header = next(box for box in iterate_boxes(buffer) if box.type == b"jp2h")
    header_payload = read_payload(buffer, header) + (_encode_resolution(dpi) if dpi else b"")
    data = buffer.getbuffer()
    file.write(data[: header.offset])
    file.write(encode_box(b"jp2h", header_payload))
    file.write(data[header.end_offset :])


def _encode_resolution(dpi: Resolution) -> bytes:
    # Dots per metre are numerator / 254 * 10**exponent, which is exact for a whole number of dpi.
    x_digits, y_digits = (math.floor(math.log10(65535 / value)) for value in dpi)
    x_numerator, y_numerator = round(dpi[0] * 10**x_digits), round(dpi[1] * 10**y_digits)
    payload = struct.pack(">4H2b", y_numerator, 254, x_numerator, 254, 4 - y_digits, 4 - x_digits)
    return encode_box(b"res ", encode_box(b"resc", payload) + encode_box(b"resd", payload))
