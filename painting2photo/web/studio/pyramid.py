"""Tiles of large images, cut from successively halved copies."""

import io
import math
import threading

from PIL import Image

TILE_JPEG_QUALITY = 90

type RelativeBox = tuple[float, float, float, float]
"""Left, top, right and bottom, as fractions of an image's width and height."""


class ImagePyramid:
    """An RGB image and its reductions by powers of two, which are computed on first use. Thread-safe."""

    def __init__(self, image: Image.Image) -> None:
        self.image = image
        self._levels = [image]
        self._lock = threading.Lock()

    def render_tile(self, box: RelativeBox, size: tuple[int, int]) -> bytes:
        """Return `box` of the image as a JPEG of `size`."""
        left, top, right, bottom = box
        width, height = self.image.size
        reduction = min((right - left) * width / size[0], (bottom - top) * height / size[1])
        level_index = int(math.log2(max(reduction, 1)))
        # A level's sides are rounded up, so its extent is derived from the full size.
        level_width, level_height = width / 2**level_index, height / 2**level_index
        level_box = left * level_width, top * level_height, right * level_width, bottom * level_height
        return encode_jpeg(self._get_level(level_index).resize(size, Image.Resampling.BICUBIC, level_box))

    def _get_level(self, index: int) -> Image.Image:
        with self._lock:
            while len(self._levels) <= index:
                self._levels.append(self._levels[-1].reduce(2))
            return self._levels[index]


def encode_jpeg(image: Image.Image) -> bytes:
    """Encode `image` for display."""
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=TILE_JPEG_QUALITY)
    return buffer.getvalue()
