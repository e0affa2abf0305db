"""Periodic and final checkpoints, and how they are written and read."""

import io
from pathlib import Path
from typing import Any

import pytorch_lightning as pl
import torch
from pytorch_lightning.plugins.io import TorchCheckpointIO

from painting2photo.config.trainer import CheckpointConfig
from painting2photo.errors import UserError
from painting2photo.io.atomic import open_atomic_file
from painting2photo.storage.run_directory import RunDirectory


class SafeCheckpointIO(TorchCheckpointIO):
    """Writes checkpoints atomically, and unpickles only tensors and plain values."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        buffer = io.BytesIO()  # If torch wrote to a full disk itself, its error would not name the cause.
        torch.save(checkpoint, buffer)
        with open_atomic_file(Path(path)) as file:
            file.write(buffer.getbuffer())

    def load_checkpoint(self, path: Any, *_: Any, **__: Any) -> dict[str, Any]:
        try:
            return torch.load(path, map_location="cpu", weights_only=True)
        except Exception as error:  # Unpickling a damaged file can raise any exception.
            raise UserError(
                f"{path} is damaged, or holds more than data: move it away to resume from an earlier one"
            ) from error


class CheckpointCallback(pl.Callback):
    """Writes a checkpoint and the model file every `config.every` steps, and when training stops."""

    def __init__(self, run_directory: RunDirectory, config: CheckpointConfig) -> None:
        self.run_directory = run_directory
        self.config = config

    def on_train_batch_end(self, trainer: pl.Trainer, pl_module: Any, *_: Any) -> None:
        step, interval = trainer.global_step, self.config.every
        if trainer.should_stop or (interval and step % interval == 0):
            self.save_checkpoint(trainer, pl_module)

    def save_checkpoint(self, trainer: pl.Trainer, pl_module: Any) -> None:
        """Write the current step's checkpoint and model file. Call it on every rank."""
        path = self.run_directory.get_checkpoint_path(trainer.global_step)
        trainer.save_checkpoint(path, weights_only=False)
        if trainer.is_global_zero:
            pl_module.save_model(self.run_directory.model_file)
            for outdated_checkpoint in self.run_directory.list_checkpoints()[: -self.config.keep]:
                outdated_checkpoint.unlink()
