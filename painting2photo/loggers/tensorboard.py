"""The TensorBoard logger."""

from pathlib import Path

import numpy as np
from PIL import Image
from pytorch_lightning.loggers import TensorBoardLogger

from painting2photo.loggers.base import ImageGridLogger


class TensorBoardImageLogger(TensorBoardLogger, ImageGridLogger):
    """Writes to `directory`/tensorboard, and purges the stored events after `start_step`."""

    def __init__(self, directory: Path, start_step: int) -> None:
        super().__init__(directory, "tensorboard", "", default_hp_metric=False, purge_step=start_step + 1)

    def log_image_grid(self, name: str, image: Image.Image, step: int) -> None:
        self.experiment.add_image(name, np.asarray(image), step, dataformats="HWC")
