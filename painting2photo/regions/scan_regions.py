"""The regions of one scan, in its own pixels."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
from PIL import Image, ImageDraw

from painting2photo.io.rects import clip_rect

DETAIL_STRIDE = 32
"""Pixels per token in the detail image, a resized scan on which edges and strokes are located."""


class Rect(NamedTuple):
    """A rectangle in pixels, in the order of the `rect` setting."""

    x: int
    y: int
    width: int
    height: int

    @classmethod
    def from_box(cls, box: tuple[int, int, int, int]) -> Self:
        """Convert (left, top, right, bottom)."""
        left, top, right, bottom = box
        return cls(left, top, right - left, bottom - top)

    @property
    def box(self) -> tuple[int, int, int, int]:
        """(left, top, right, bottom), as Pillow expects it."""
        return self.x, self.y, self.x + self.width, self.y + self.height

    def rescale(self, source_size: tuple[int, int], target_size: tuple[int, int]) -> Rect:
        """Return this rectangle after its image is resized. It keeps at least one pixel."""
        sides = np.tile(target_size, 2)
        box = np.round(np.array(self.box) * sides / np.tile(source_size, 2)).astype(int)
        box[:2] = np.minimum(box[:2], sides[:2] - 1)
        box[2:] = np.maximum(box[2:], box[:2] + 1)
        return Rect.from_box(tuple(box.tolist()))


class Mark(NamedTuple):
    """An inscription or a seal: its bounding box, and the probe's highest probability on it."""

    rect: Rect
    score: float


@dataclass(frozen=True, eq=False)
class ScanRegions:
    """The painting area and the marks of a scan. Everything outside the painting area is the mount.

    Attributes:
        size: The scan's (width, height).
        rect: The painting area, or the bounding box of `outline`.
        outline: The (points, 2) polygon of a fan, as x and y. None for a rectangular painting.
        inscriptions: The blocks of text, including those on the mount.
        seals: The seals, including those on the mount.
        mark_mask: An "L" image that covers `rect`, at the resolution of the detail image, and is nonzero on
            the pixels of marks. None if the painting area has no mark and no outline.
    """

    size: tuple[int, int]
    rect: Rect
    outline: np.ndarray | None = None
    inscriptions: list[Mark] = field(default_factory=list)
    seals: list[Mark] = field(default_factory=list)
    mark_mask: Image.Image | None = None

    @classmethod
    def from_rect(cls, size: tuple[int, int], rect: Sequence[int] | None = None) -> Self:
        """Return regions without marks, whose area is `rect` clipped to the image, or the whole image."""
        return cls(size, Rect(0, 0, *size) if rect is None else Rect.from_box(clip_rect(rect, size)))

    @property
    def is_plain(self) -> bool:
        """Whether the scan has neither a mount nor a mark."""
        return not self.has_mount and self.mark_mask is None

    @property
    def has_mount(self) -> bool:
        return self.outline is not None or (self.rect.width, self.rect.height) != self.size

    def create_area_mask(self, size: tuple[int, int] | None = None) -> Image.Image:
        """Return an "L" image that covers `rect` and is 255 on the painting. `size` defaults to its size."""
        rect_size = self.rect.width, self.rect.height
        size = size or rect_size
        if self.outline is None:
            return Image.new("L", size, 255)
        mask = Image.new("L", size)
        points = (self.outline - (self.rect.x, self.rect.y)) * size / rect_size
        ImageDraw.Draw(mask).polygon(points.ravel().tolist(), 255)
        return mask

    def extract_painting(self, image: Image.Image) -> Image.Image:
        """Return a copy of `rect` of the RGB scan, with marks and a fan's mount filled from the paper."""
        painting = image.crop(self.rect.box)
        if self.mark_mask is not None:
            from painting2photo.regions.inpainting import remove_masked_pixels  # Imports OpenCV.

            remove_masked_pixels(painting, self.mark_mask, self.create_area_mask(self.mark_mask.size))
        return painting

    def paste_painting(self, image: Image.Image, painting: Image.Image, opacity: float = 1.0) -> None:
        """Blend `painting`, of the size of `rect`, into the painting area of the scan `image`."""
        if opacity < 1:
            painting = Image.blend(image.crop(self.rect.box), painting, opacity)
        image.paste(painting, self.rect.box, None if self.outline is None else self.create_area_mask())
