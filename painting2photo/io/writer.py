"""Atomic image writes, and the stamp that marks a file as this program's output."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO

from PIL import ExifTags, Image

from painting2photo.errors import UserError, require
from painting2photo.io.atomic import open_atomic_file
from painting2photo.io.decoder_context import MAX_PIXELS
from painting2photo.io.geometry import Resolution, normalize_resolution
from painting2photo.io.jpeg2000 import write_jpeg2000
from painting2photo.io.reader import open_image_file
from painting2photo.io.video import read_video_comment

SOFTWARE = "painting2photo"
FORMATS = {
    **dict.fromkeys([".jpg", ".jpeg", ".jpe", ".jfif"], "JPEG"),
    **dict.fromkeys([".tif", ".tiff"], "TIFF"),
    **dict.fromkeys([".heic", ".heif"], "HEIF"),
    **{".png": "PNG", ".webp": "WEBP", ".avif": "AVIF", ".gif": "GIF", ".bmp": "BMP", ".jp2": "JPEG2000"},
}
LONGEST_SIDE = {"JPEG": 65_500, "WEBP": 16_383, "AVIF": 32_768, "HEIF": 16_384, "GIF": 65_535}
SAVE_OPTIONS: dict[str, dict[str, Any]] = {
    "JPEG": {"quality": 95, "subsampling": 0},
    "WEBP": {"quality": 95},
    "AVIF": {"quality": 90, "speed": 8},
    "HEIF": {"quality": 85, "enc_params": {"preset": "ultrafast"}},
    "PNG": {"compress_level": 1},
}


class _CheckedWriter(io.RawIOBase):
    """Hides the descriptor of a file. Pillow writes to a descriptor directly and ignores short writes."""

    def __init__(self, file: BinaryIO) -> None:
        self.file = file

    def write(self, data: Any) -> int:
        return self.file.write(data)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self.file.seek(offset, whence)


def _save_with_pillow(image: Image.Image, file: BinaryIO, image_format: str, **options: Any) -> None:
    image.save(_CheckedWriter(file), image_format, **options)  # type: ignore[arg-type]


def check_format_limit(path: Path, size: tuple[int, int]) -> None:
    """Reject an image of `size` that the format of `path` cannot hold."""
    image_format = FORMATS[path.suffix.lower()]
    limit = LONGEST_SIDE.get(image_format, MAX_PIXELS)
    require(
        max(size) <= limit,
        f"{path} would be {max(size)} px long and {image_format} stops at {limit}: "
        "use format=png or format=tif",
    )


def _encode_exif(software: str, dpi: Resolution | None) -> bytes:
    exif = Image.Exif()
    exif[ExifTags.Base.Software] = software
    if dpi:
        exif[ExifTags.Base.XResolution], exif[ExifTags.Base.YResolution] = dpi
        exif[ExifTags.Base.ResolutionUnit] = 2  # Inch.
    return exif.tobytes()


def write_image(image: Image.Image, path: Path, stamp: str = "", dpi: Resolution | None = None) -> None:
    """Save `image` atomically, in the format of the suffix of `path`.

    Every format but BMP stores `stamp`, an ASCII string, and every format but GIF stores `dpi`.
    """
    check_format_limit(path, image.size)
    image_format = FORMATS[path.suffix.lower()]
    software = f"{SOFTWARE} {stamp}".strip()
    dpi = normalize_resolution(*dpi) if dpi else None
    options = {"exif": _encode_exif(software, dpi), **SAVE_OPTIONS.get(image_format, {})}
    with open_atomic_file(path, durable=False) as file:
        if image_format == "JPEG2000":
            write_jpeg2000(image, file, software, dpi)
        elif image_format == "HEIF":
            import pillow_heif

            pillow_heif.from_pillow(image).save(file, **options)
        elif image_format == "GIF":
            _save_with_pillow(image, file, "GIF", comment=software)
        elif image_format == "BMP":
            _save_with_pillow(image, file, "BMP", dpi=dpi or (0, 0))  # Pillow's default is 96 dpi.
        else:
            _save_with_pillow(image, file, image_format, **options, **({"dpi": dpi} if dpi else {}))


def write_animation(
    frames: Sequence[Image.Image], milliseconds: list[int], path: Path, stamp: str = ""
) -> None:
    """Save `frames` atomically as a looping GIF, with the duration of each in `milliseconds`."""
    comment = f"{SOFTWARE} {stamp}".strip()
    options = {"duration": milliseconds, "loop": 0, "optimize": False, "comment": comment}
    with open_atomic_file(path, durable=False) as file:
        _save_with_pillow(frames[0], file, "GIF", save_all=True, append_images=frames[1:], **options)


def read_stamp(path: Path) -> str | None:
    """Return the stamp stored in an image or video, or None if another program wrote the file."""
    text = read_video_comment(path) if path.suffix == ".mp4" else _read_image_software(path)
    software, _, stamp = text.partition(" ")
    return stamp if software == SOFTWARE else None


def _read_image_software(path: Path) -> str:
    try:
        with open_image_file(path) as image:
            if image.format in ("GIF", "JPEG2000"):
                return image.info.get("comment", b"").decode("latin-1")
            return str(image.getexif().get(ExifTags.Base.Software))
    except UserError:
        return ""
