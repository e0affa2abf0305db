"""Random crops as a pure function of the seed and the sample index, so that a run resumes at any step."""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional as F

from painting2photo.data.image_cache import ImageCache

CROP_MARGIN = 286 / 256
"""Images are cached this much larger than the working scale, as the reference resizes before it crops."""
ORDER_STREAM = 0
CROP_STREAM = 1


class RandomCropSampler:
    """Square crops of the images in `cache`, randomly placed, scaled and flipped.

    Args:
        cache: The decoded images.
        size: The side of a crop, in pixels.
        seed: The run's seed.
        stream: Samplers with different streams are independent.
        zoom: Crops are shrunk by up to this factor.
        magnify: Crops are enlarged by up to this factor, and mostly by little.
        weights: Each image's relative frequency. By default an epoch has every image once.
    """

    def __init__(
        self,
        cache: ImageCache,
        size: int,
        seed: int,
        stream: int,
        zoom: float = 1,
        magnify: float = 1,
        weights: Sequence[float] = (),
    ) -> None:
        self.cache = cache
        self.size = size
        self.seed = (seed, stream)
        self.zoom = zoom
        self.magnify = magnify
        self.weights = np.array(weights) if len(set(weights)) > 1 else None
        self.epoch = -1
        self.epoch_order = np.empty(0, int)

    def sample_crop(self, sample_index: int) -> tuple[int, torch.Tensor]:
        """Return an image's index in the cache, and a (size, size, channels) crop of it in [0, 255]."""
        image_index = self._get_image_index(sample_index)
        image = self.cache[image_index]
        height, width = image.shape[:2]
        rng = np.random.default_rng((*self.seed, CROP_STREAM, sample_index))
        scale = self.zoom ** rng.random() if self.zoom > 1 else 1
        if self.magnify > 1:
            scale /= self.magnify ** (rng.random() ** 2)
        side = min(round(self.size * scale), height, width)
        top, left, is_flipped = rng.integers([height - side + 1, width - side + 1, 2])
        crop = image[top : top + side, left : left + side]
        if self.zoom > 1 or self.magnify > 1:
            channels = crop.permute(2, 0, 1)[None].float()
            crop = F.interpolate(channels, self.size, mode="bicubic", antialias=True)[0].permute(1, 2, 0)
        return image_index, crop.flip(1) if is_flipped else crop

    def _get_image_index(self, sample_index: int) -> int:
        epoch, offset = divmod(sample_index, len(self.cache))
        if epoch != self.epoch:
            self.epoch = epoch
            self.epoch_order = self._draw_epoch_order(epoch)
        return int(self.epoch_order[offset])

    def _draw_epoch_order(self, epoch: int) -> np.ndarray:
        image_count = len(self.cache)
        rng = np.random.default_rng((*self.seed, ORDER_STREAM, epoch))
        order = rng.permutation(image_count)
        if self.weights is None:
            return order
        # Systematic resampling: each image's count is within 1 of its expectation.
        cumulative_weights = self.weights[order].cumsum()
        positions = (np.arange(image_count) + rng.random()) / image_count * cumulative_weights[-1]
        return rng.permutation(order[np.searchsorted(cumulative_weights, positions, side="right")])
