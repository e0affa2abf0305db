"""A training batch: as the data module yields it, and as the networks receive it."""

from typing import NamedTuple

import torch
from torch import Tensor

from painting2photo.config.directions import TO_PHOTO
from painting2photo.data.transforms import apply_ageing

RANDOM_VALUE_COUNT = 64


class DomainCrops(NamedTuple):
    """Crops of one domain, before conversion.

    Attributes:
        crops: (batch, size, size, channels) in [0, 255]: RGB, then the two part masks if there are any.
        color_statistics: (batch, 9, 1, 1), of the whole images that the crops come from.
        genres: (batch,) indices into the data set's sorted genre names.
        random_values: (batch, RANDOM_VALUE_COUNT), uniform in [0, 1), derived from the seed and the sample.
        ageing: (batch, 4) parameters of `apply_ageing`, or None.
    """

    crops: Tensor
    color_statistics: Tensor
    genres: Tensor
    random_values: Tensor
    ageing: Tensor | None = None


class Batch(NamedTuple):
    """Unpaired crops of both domains."""

    paintings: DomainCrops
    photos: DomainCrops

    def get_source(self, direction: str) -> DomainCrops:
        """Return the crops that `direction` translates."""
        return self.paintings if direction == TO_PHOTO else self.photos


class GeneratorInput(NamedTuple):
    """Images in [-1, 1], and the whole images' color statistics if they are known."""

    images: Tensor
    color_statistics: Tensor | None


class DomainBatch(NamedTuple):
    """Crops of one domain, as the networks and the loss terms receive them.

    Attributes:
        images: (batch, 3, size, size), float32 in [-1, 1].
        color_statistics, genres, random_values: As in `DomainCrops`.
        generator_input: What a generator receives: `images`, after any ageing.
        part_masks: (batch, 2, size, size) in [0, 1], for the subject and for empty areas; or None.
    """

    images: Tensor
    color_statistics: Tensor
    genres: Tensor
    random_values: Tensor
    generator_input: GeneratorInput
    part_masks: Tensor | None = None


def convert_crops(crops: DomainCrops, memory_format: torch.memory_format) -> DomainBatch:
    """Scale `crops` to [-1, 1] in `memory_format`, split off the part masks, and apply any ageing."""
    channels = crops.crops.permute(0, 3, 1, 2).clamp(0, 255)
    images = (channels[:, :3] / 127.5 - 1).contiguous(memory_format=memory_format)
    part_masks = channels[:, 3:] / 255 if channels.shape[1] > 3 else None
    generator_input = GeneratorInput(images, crops.color_statistics)
    if crops.ageing is not None:
        generator_input = GeneratorInput(*apply_ageing(images, crops.color_statistics, crops.ageing))
    return DomainBatch(
        images, crops.color_statistics, crops.genres, crops.random_values, generator_input, part_masks
    )
