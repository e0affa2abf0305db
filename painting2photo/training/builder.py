"""The data module and the LightningModule that a `TrainConfig` describes."""

import pytorch_lightning as pl
import torch

from painting2photo.config.directions import TO_PAINTING, TO_PHOTO
from painting2photo.config.evaluator import EncoderConfig
from painting2photo.config.train import TrainConfig
from painting2photo.data.datamodule import UnpairedDataModule
from painting2photo.data.image_cache import ImageCache
from painting2photo.data.parts.finder import PAINTING_SIDE, add_part_masks
from painting2photo.data.sampler import CROP_MARGIN
from painting2photo.data.splits import Split
from painting2photo.errors import require
from painting2photo.inference.model_file import load_model
from painting2photo.performance.options import resolve_options
from painting2photo.training.module import GANModule
from painting2photo.training.schedule import LearningRateSchedule


def build_datamodule(
    config: TrainConfig, splits: tuple[Split, Split], device: torch.device
) -> UnpairedDataModule:
    """Decode the training images, and add part masks, computed on `device`, if the model uses them."""
    paintings, photos = splits
    caches = (
        ImageCache(paintings.train, round(config.dataset.scale * CROP_MARGIN)),
        ImageCache(photos.train, round(config.dataset.photo_scale * CROP_MARGIN)),
    )
    if (parts_network := config.model.parts_network) and config.model.parts != "none":
        encoder = EncoderConfig(parts_network.name, parts_network.weights, PAINTING_SIDE)
        caches = add_part_masks(*caches, config.model.parts == "subjects", encoder, device)
    return UnpairedDataModule(splits, caches, config.dataset, config.seed)


def build_module(
    config: TrainConfig, splits: tuple[Split, Split], trainer: pl.Trainer, is_new_run: bool
) -> GANModule:
    """Return the module with its data. A new run with `init_from` sets the generators in `config.model`."""
    device, world_size = trainer.strategy.root_device, trainer.world_size
    initial_model = load_model(config.init_from) if config.init_from and is_new_run else None
    if initial_model:
        config.model.generator = initial_model.architecture
        if config.model.two_way and TO_PAINTING in initial_model.generators:
            config.model.reverse_generator = initial_model.reverse_architecture
    datamodule = build_datamodule(config, splits, device)
    total_pairs = max(
        config.optimizer.epochs * datamodule.epoch_length,
        (config.trainer.max_steps or 0) * config.dataset.batch_size * world_size,
    )
    schedule = LearningRateSchedule(config.optimizer, total_pairs, config.trainer.max_seconds)
    options = resolve_options(config.trainer.tuning, device, world_size)
    module = GANModule(config, datamodule, schedule, options)
    size_multiple = module.objective.directions[TO_PHOTO].generator.size_multiple
    require(
        config.dataset.size % size_multiple == 0,
        f"dataset.size must be a multiple of {size_multiple} for this generator, not {config.dataset.size}",
    )
    if initial_model:
        module.load_generators(initial_model)
    return module
