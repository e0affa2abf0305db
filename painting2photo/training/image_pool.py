"""The history of generated images that a discriminator learns from (Shrivastava et al. 2017)."""

import numpy as np
import torch
from torch import Tensor, nn

SWAP_PROBABILITY = 0.5


class ImagePool(nn.Module):
    """Holds `capacity` images of `size` pixels a side on the device.

    The host draws the slots, so an exchange is two index operations, which a CUDA graph can capture.
    """

    images: Tensor

    def __init__(self, capacity: int, size: int) -> None:
        super().__init__()
        self.capacity = capacity
        # The last slot receives discarded images. The buffer is not persistent: each rank has its own pool.
        self.register_buffer("images", torch.zeros(capacity + 1, 3, size, size), persistent=False)

    def draw_slots(self, rng: np.random.Generator, previous_count: int, count: int) -> np.ndarray:
        """Return (2, count): the slot of each new image, and whether the slot's old image is returned."""
        if previous_count < self.capacity:
            slots = np.arange(previous_count, previous_count + count).clip(max=self.capacity)
            return np.stack([slots, np.zeros(count, int)])
        slots = rng.permutation(max(self.capacity, count))[:count]
        is_swapped = (rng.random(count) < SWAP_PROBABILITY) & (slots < self.capacity)
        return np.stack([np.where(is_swapped, slots, self.capacity), is_swapped])

    def forward(self, new_images: Tensor, drawn_slots: Tensor) -> Tensor:
        """Store `new_images`, and return them with the swapped ones replaced by older images."""
        slots, is_swapped = drawn_slots
        returned_images = torch.where(is_swapped.bool().view(-1, 1, 1, 1), self.images[slots], new_images)
        self.images.index_copy_(0, slots, new_images)
        return returned_images
