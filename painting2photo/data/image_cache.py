"""Images decoded once into one memory-mapped file, so that a data set may be larger than memory."""

import copy
import os
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import batched
from pathlib import Path

import numpy as np
import torch
from filelock import FileLock
from PIL import Image, ImageOps
from tqdm import tqdm

from painting2photo.errors import UserError, require
from painting2photo.io.atomic import open_atomic_file
from painting2photo.io.discovery import MAX_THREADS
from painting2photo.io.image_ops import scale_to_short_side
from painting2photo.io.paths import compute_fingerprint, get_cache_directory
from painting2photo.io.reader import read_image
from painting2photo.io.sources import require_single_page

FORMAT = 2
CACHE_SUBDIRECTORY = "pictures"
COLOR_CHANNELS = 3
MASK_CHANNELS = 2
SHAPE_BYTES = 8
"""The height and width of one image, as int32."""
MAX_ASPECT_RATIO = 32
"""A longer image is center-cropped to this ratio."""
DECODE_CHUNK_SIZE = 256
MAX_REPORTED_ERRORS = 10
MAX_DEVICE_MEMORY_FRACTION = 0.25
STALE_AGE_SECONDS = 24 * 60 * 60


class ImageCache:
    """The images at `paths`, each resized to `short_side` pixels with its aspect ratio preserved.

    The cache file holds the uint8 pixels of every image, then every height and width as int32.

    Attributes:
        key: A fingerprint of the cached content.
        prefix: The file name prefix that all cached versions of one directory and size share.
        shapes: The height and width of each image, as an (images, 2) array.
    """

    def __init__(self, paths: Sequence[Path], short_side: int) -> None:
        self.paths = list(paths)
        self.channels = COLOR_CHANNELS
        self.key = compute_fingerprint(paths, short_side, FORMAT)
        common_directory = os.path.commonpath([path.absolute() for path in paths])
        self.prefix = compute_fingerprint([], common_directory, short_side)
        self._map_file(partial(_write_decoded_images, self.paths, short_side))

    def append_channels(self, masks: Iterable[torch.Tensor], key: str) -> ImageCache:
        """Return a cache whose images have two more channels.

        Args:
            masks: One (2, height, width) tensor in [0, 1] for each image. Not iterated if `key` is cached.
            key: A fingerprint of the images and the masks.
        """

        def write_file(path: Path) -> None:
            progress_bar = tqdm(masks, "parts", len(self), unit=" images", leave=False, disable=None)
            with open_atomic_file(path) as file:
                for index, mask in enumerate(progress_bar):
                    mask_pixels = (255 * mask).round().byte().permute(1, 2, 0).cpu()
                    file.write(torch.cat([self[index], mask_pixels], 2).numpy().tobytes())
                file.write(self.shapes.tobytes())

        extended = copy.copy(self)
        extended.channels = COLOR_CHANNELS + MASK_CHANNELS
        extended.key = key
        extended.prefix = f"{self.prefix}_planes"
        extended._map_file(write_file)
        return extended

    def _map_file(self, write_file: Callable[[Path], None]) -> None:
        """Memory-map the cache file, after creating it with `write_file` if it does not exist."""
        path = get_cache_directory() / CACHE_SUBDIRECTORY / f"{self.prefix}-{self.key}.bin"
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_name(f"{self.prefix}.lock")):
            if not path.exists():
                _delete_stale_files(path.parent, self.prefix)
                write_file(path)
            path.touch()
            self.data = torch.from_file(str(path), size=path.stat().st_size, dtype=torch.uint8, shared=True)
        shape_bytes = self.data[-SHAPE_BYTES * len(self) :].numpy().tobytes()
        self.shapes = np.frombuffer(shape_bytes, np.int32).reshape(-1, 2)
        byte_counts = self.channels * self.shapes.astype(np.int64).prod(1)
        self.offsets = np.concatenate([[0], np.cumsum(byte_counts)])

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> torch.Tensor:
        """Return a uint8 view of shape (height, width, channels)."""
        height, width = self.shapes[index].tolist()
        return self.data[self.offsets[index] : self.offsets[index + 1]].view(height, width, -1)

    def get_image(self, index: int) -> Image.Image:
        """Return the color channels of one image."""
        return Image.fromarray(self[index][..., :COLOR_CHANNELS].cpu().numpy())

    def move_to_device_if_it_fits(self, device: torch.device) -> None:
        """Copy the pixels to a CUDA `device` if they need less than a quarter of its free memory."""
        if device.type != "cuda":
            return
        free_bytes, _ = torch.cuda.mem_get_info(device)
        if len(self.data) < MAX_DEVICE_MEMORY_FRACTION * free_bytes:
            self.data = self.data.to(device)


def _decode_image(path: Path, short_side: int) -> Image.Image | UserError:
    """Return the error instead of raising it, so that one message can list every unreadable file."""
    try:
        require_single_page(path)
        image = read_image(path, at_least=2 * short_side)
    except UserError as error:
        return error
    width, height = scale_to_short_side(image.size, short_side)
    max_side = MAX_ASPECT_RATIO * short_side
    return ImageOps.fit(image, (min(width, max_side), min(height, max_side)), Image.Resampling.BICUBIC)


def _write_decoded_images(paths: list[Path], short_side: int, cache_path: Path) -> None:
    shapes, errors = [], []
    progress_bar = tqdm(total=len(paths), desc="decoding", unit=" images", leave=False, disable=None)
    with open_atomic_file(cache_path) as file, ThreadPoolExecutor(MAX_THREADS) as executor, progress_bar:
        for chunk in batched(paths, DECODE_CHUNK_SIZE, strict=False):
            for result in executor.map(partial(_decode_image, short_side=short_side), chunk):
                if isinstance(result, UserError):
                    errors.append(str(result))
                else:
                    file.write(result.tobytes())
                    shapes.append((result.height, result.width))
                progress_bar.update()
        messages = errors[:MAX_REPORTED_ERRORS]
        if len(errors) > MAX_REPORTED_ERRORS:
            messages.append(f"and {len(errors) - MAX_REPORTED_ERRORS} more")
        require(not errors, "; ".join(messages))
        file.write(np.array(shapes, np.int32).tobytes())


def _delete_stale_files(directory: Path, prefix: str) -> None:
    """Delete the earlier versions of a cache, unless a run opened them within STALE_AGE_SECONDS."""
    for path in directory.glob(f"{prefix}-*.bin"):
        if path.stat().st_mtime < time.time() - STALE_AGE_SECONDS:
            path.unlink()
