"""Uploads and results, which stay until the page deletes them or the studio stops."""

import secrets
import threading
from collections import OrderedDict
from dataclasses import dataclass, field
from pathlib import Path

from PIL import Image

from painting2photo.errors import UserError
from painting2photo.io.reader import read_image
from painting2photo.web.studio.pyramid import ImagePyramid

MAX_CACHED_PIXELS = 200_000_000
MIN_CACHED_IMAGES = 2
"""The viewer shows an upload and its result together, whatever their size."""


@dataclass
class StoredFile:
    """A file whose path is random, and never derived from `name`.

    Attributes:
        name: The name of the upload, or of the download.
        size: The upright (width, height) of an image, once it has been decoded.
    """

    id: str
    name: str
    path: Path
    size: tuple[int, int] = (0, 0)
    decoding_lock: threading.Lock = field(default_factory=threading.Lock)


class FileStore:
    """The files in `directory`, with the most recently used images decoded in memory. Thread-safe."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._files: dict[str, StoredFile] = {}
        self._pyramids: OrderedDict[str, ImagePyramid] = OrderedDict()
        self._lock = threading.Lock()

    def create_file(self, name: str, suffix: str = "") -> StoredFile:
        """Register a file that the caller then writes."""
        file_id = secrets.token_hex(16)
        self._files[file_id] = file = StoredFile(file_id, name, self.directory / f"{file_id}{suffix}")
        return file

    def get_file(self, file_id: str) -> StoredFile:
        if file := self._files.get(file_id):
            return file
        raise UserError("The studio no longer has this file. If it was restarted, load the image again.")

    def delete_file(self, file_id: str) -> None:
        with self._lock:
            file = self._files.pop(file_id, None)
            self._pyramids.pop(file_id, None)
        if file:
            file.path.unlink(missing_ok=True)

    def load_pyramid(self, file_id: str) -> ImagePyramid:
        """Return the decoded file. Its image is shared, and must not be modified."""
        file = self.get_file(file_id)
        with file.decoding_lock:
            with self._lock:
                if file_id in self._pyramids:
                    self._pyramids.move_to_end(file_id)
                    return self._pyramids[file_id]
            return self.cache_image(file, read_image(file.path))

    def cache_image(self, file: StoredFile, image: Image.Image) -> ImagePyramid:
        """Keep `image` as the decoded form of `file`, and evict the least recently used images."""
        file.size, pyramid = image.size, ImagePyramid(image)
        with self._lock:
            if file.id in self._files:
                self._pyramids[file.id] = pyramid
            while len(self._pyramids) > MIN_CACHED_IMAGES and self._count_pixels() > MAX_CACHED_PIXELS:
                self._pyramids.popitem(last=False)
        return pyramid

    def _count_pixels(self) -> int:
        return sum(pyramid.image.width * pyramid.image.height for pyramid in self._pyramids.values())
