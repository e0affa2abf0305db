"""The LightningDataModule of unpaired paintings and photos."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pytorch_lightning as pl
import torch
from torch import Tensor

from painting2photo.config.dataset import DatasetConfig
from painting2photo.data.batch import RANDOM_VALUE_COUNT, Batch, DomainCrops
from painting2photo.data.image_cache import ImageCache
from painting2photo.data.sampler import RandomCropSampler
from painting2photo.data.splits import Split
from painting2photo.data.transforms import draw_ageing
from painting2photo.networks.color_statistics import compute_color_statistics

PAINTING_STREAM = 0
PHOTO_STREAM = 1
AGEING_STREAM = 4
RANDOM_VALUES_STREAM = 5


class DomainLoader:
    """Builds the `DomainCrops` of one domain. `genres` holds each cached image's genre index."""

    def __init__(self, sampler: RandomCropSampler, genres: Sequence[int]) -> None:
        self.sampler = sampler
        self.genres = genres
        self.color_statistics: dict[int, Tensor] = {}

    def load_crops(self, sample_indices: range) -> DomainCrops:
        image_indices, crops = zip(*map(self.sampler.sample_crop, sample_indices), strict=True)
        rngs = (np.random.default_rng((*self.sampler.seed, RANDOM_VALUES_STREAM, i)) for i in sample_indices)
        return DomainCrops(
            crops=torch.stack(crops),
            color_statistics=torch.cat([self._get_color_statistics(index) for index in image_indices]),
            genres=torch.tensor([self.genres[index] for index in image_indices]),
            random_values=torch.from_numpy(
                np.stack([r.random(RANDOM_VALUE_COUNT, np.float32) for r in rngs])
            ),
        )

    def _get_color_statistics(self, image_index: int) -> Tensor:
        if image_index not in self.color_statistics:
            image = self.sampler.cache[image_index][..., :3].permute(2, 0, 1)[None] / 127.5 - 1
            self.color_statistics[image_index] = compute_color_statistics(image)
        return self.color_statistics[image_index]


class UnpairedDataModule(pl.LightningDataModule):
    """Yields a `Batch` for each step, derived from the seed and the number of pairs seen so far.

    Ranks take consecutive samples, so two ranks at batch size 1 see what one sees at batch size 2. There are
    no worker processes: crops are views of a memory-mapped file, or of its copy on the GPU.

    Args:
        splits: The paintings' and the photos' files.
        caches: The decoded training images of each.
        config: The crop size, batch size and augmentations.
        seed: The run's seed.
    """

    def __init__(
        self,
        splits: tuple[Split, Split],
        caches: tuple[ImageCache, ImageCache],
        config: DatasetConfig,
        seed: int,
    ) -> None:
        super().__init__()
        self.config = config
        self.seed = seed
        self.genre_names = sorted({split.get_source(path).genre for split in splits for path in split.train})
        self.paintings = self._build_loader(splits[0], caches[0], PAINTING_STREAM, config.magnify)
        self.photos = self._build_loader(splits[1], caches[1], PHOTO_STREAM, magnify=1)

    @property
    def epoch_length(self) -> int:
        """The number of images in the larger domain."""
        return max(len(self.paintings.sampler.cache), len(self.photos.sampler.cache))

    def load_batch(self, first_sample_index: int) -> Batch:
        """Return the batch whose samples start at `first_sample_index`."""
        sample_indices = range(first_sample_index, first_sample_index + self.config.batch_size)
        paintings = self.paintings.load_crops(sample_indices)
        if self.config.ageing:
            rngs = (np.random.default_rng((self.seed, AGEING_STREAM, index)) for index in sample_indices)
            parameters = np.stack([draw_ageing(rng, self.config.ageing) for rng in rngs])
            paintings = paintings._replace(ageing=torch.from_numpy(parameters))
        return Batch(paintings, self.photos.load_crops(sample_indices))

    def train_dataloader(self) -> Iterator[Batch]:
        """An endless stream. It starts on the first request, when any checkpoint has been restored."""
        trainer: Any = self.trainer
        for loader in self.paintings, self.photos:
            loader.sampler.cache.move_to_device_if_it_fits(trainer.strategy.root_device)
        first_sample_index = (
            trainer.lightning_module.pair_count + trainer.global_rank * self.config.batch_size
        )
        yield from map(
            self.load_batch, itertools.count(first_sample_index, self.config.batch_size * trainer.world_size)
        )

    def transfer_batch_to_device(self, batch: Batch, device: torch.device, dataloader_idx: int) -> Batch:
        """The training step moves the batch itself: a CUDA graph copies it straight into its inputs."""
        return batch

    def _build_loader(self, split: Split, cache: ImageCache, stream: int, magnify: float) -> DomainLoader:
        sources = [split.get_source(path) for path in split.train]
        weights = [source.weight for source in sources]
        sampler = RandomCropSampler(
            cache, self.config.size, self.seed, stream, self.config.zoom, magnify, weights
        )
        return DomainLoader(sampler, [self.genre_names.index(source.genre) for source in sources])
