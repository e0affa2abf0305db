"""The decoder for every format but TIFF and JPEG 2000: JPEG, PNG, WebP, GIF, BMP, HEIF and AVIF."""

from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image, ImageFile

from painting2photo.io.boxes import iterate_boxes
from painting2photo.io.color_profiles import build_cicp_profile, find_profile
from painting2photo.io.decoder_context import UnsupportedImageError, check_pixel_limit
from painting2photo.io.geometry import find_resolution, orient_image
from painting2photo.io.srgb import SampleFormat, convert_array_to_srgb, convert_image_to_srgb

HEIF_BRANDS = {b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"hevm", b"hevs", b"mif1", b"msf1"}


def open_with_pillow(file: BinaryIO) -> ImageFile.ImageFile:
    """Parse the header of `file`, which is identified by its content."""
    file.seek(0)
    header = file.read(64)
    if not header:
        raise UnsupportedImageError("the file is empty")
    if header[4:8] == b"ftyp":
        list(iterate_boxes(file))  # libheif decodes a truncated file without an error.
        if header[8:12] in HEIF_BRANDS and b"avif" not in header and b"avis" not in header:
            from pillow_heif import HeifImageFile  # Used directly: registering it would alter `Image.open`.

            file.seek(0)
            image = HeifImageFile(file)
            check_pixel_limit(image.size)
            return image
    if header.startswith(b"\xff\xd8\xff"):
        from PIL.JpegImagePlugin import JpegImageFile

        file.seek(0)
        try:
            return JpegImageFile(file)  # Unlike `Image.open`, this reports why a JPEG is rejected.
        except SyntaxError as error:
            raise UnsupportedImageError(f"damaged or unsupported JPEG ({error})") from error
    try:
        return Image.open(file)
    except Image.UnidentifiedImageError as error:
        raise UnsupportedImageError("not an image, or damaged") from error


def convert_pillow_image(image: Image.Image, file: BinaryIO | None = None) -> Image.Image:
    """Return `image`, opened from `file`, as upright sRGB. Its pixels may be modified and reused."""
    profile = find_profile(image, file)
    image.load()
    orientation, resolution = _get_orientation(image), find_resolution(image)
    return orient_image(convert_image_to_srgb(image, profile), orientation, resolution)


def _get_orientation(image: Image.Image) -> int:
    return image.getexif().get(ExifTags.Base.Orientation, 1)


class PillowDecoder:
    """Reads the images of a HEIF file, or the first frame of any other file."""

    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self.image = open_with_pillow(file)

    def list_pages(self) -> list[int]:
        if self.image.format != "HEIF":
            return [0]
        primary_index = self.image.tell()
        return sorted(range(getattr(self.image, "n_frames", 1)), key=lambda index: index != primary_index)

    def get_size(self, page_index: int) -> tuple[int, int]:
        if page_index != self.image.tell():
            self.image.seek(page_index)
        return self.image.size

    def decode(self, page_index: int, minimum_side: int | None) -> Image.Image:
        self.get_size(page_index)
        if self.image.format == "AVIF":
            return self._decode_avif()
        if self.image.format == "PNG" and self._requires_libpng():
            return self._decode_png()
        if minimum_side:
            self.image.draft(None, (minimum_side, minimum_side))
        return convert_pillow_image(self.image, self.file)

    def _requires_libpng(self) -> bool:
        """Pillow reduces samples to 8 bits before a profile or a transparent color can be applied."""
        self.file.seek(24)
        bit_depth = self.file.read(1)[0]
        if "transparency" in self.image.info and self.image.mode != "P":
            return bit_depth != 8
        return bit_depth == 16 and find_profile(self.image, self.file) is not None

    def _decode_png(self) -> Image.Image:
        import imagecodecs

        profile = find_profile(self.image, self.file)
        self.file.seek(0)
        samples = imagecodecs.png_decode(self.file.read())
        return self._convert_samples(samples, 8 * samples.itemsize, profile)

    def _decode_avif(self) -> Image.Image:
        """Pillow reports no `nclx` box for AVIF, and applies its own pixel limit in the codec."""
        import imagecodecs

        self.file.seek(0)
        data = self.file.read()
        info = imagecodecs.avif_info(data)
        profile = self.image.info.get("icc_profile") or build_cicp_profile(
            int(info["primaries"]), int(info["transfer"])
        )
        return self._convert_samples(imagecodecs.avif_decode(data, index=0), info["bitspersample"], profile)

    def _convert_samples(self, samples: np.ndarray, bit_depth: int, profile: bytes | None) -> Image.Image:
        channel_count = samples.shape[2] if samples.ndim == 3 else 1
        sample_format = SampleFormat(
            "RGB" if channel_count >= 3 else "L",
            2**bit_depth - 1,
            alpha_index=None if channel_count % 2 else channel_count - 1,
            profile=profile,
        )
        orientation, resolution = _get_orientation(self.image), find_resolution(self.image)
        return orient_image(convert_array_to_srgb(samples, sample_format), orientation, resolution)
