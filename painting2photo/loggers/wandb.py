"""The W&B logger."""

from typing import Any

from PIL import Image
from pytorch_lightning.loggers import WandbLogger

from painting2photo.loggers.base import ImageGridLogger


class WandbImageLogger(WandbLogger, ImageGridLogger):
    """Logs to `run`, a result of `start_wandb`. It sends images only if `should_log_images` is set."""

    def __init__(self, run: Any, should_log_images: bool) -> None:
        super().__init__(experiment=run)
        self.should_log_images = should_log_images
        run.define_metric("*", step_metric="trainer/global_step")

    def log_image_grid(self, name: str, image: Image.Image, step: int) -> None:
        if self.should_log_images:
            self.log_image(name, [image], step, file_type=["jpg"])
