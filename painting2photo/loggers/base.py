"""The interface that all of this package's loggers share."""

from PIL import Image
from pytorch_lightning.loggers import Logger


class ImageGridLogger(Logger):
    """A Lightning logger that also accepts image grids."""

    def log_image_grid(self, name: str, image: Image.Image, step: int) -> None:
        """Record `image` under `name`. The default does nothing, since callers also write a file."""
