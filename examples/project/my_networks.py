"""A generator and a discriminator."""

import torch
from torch import Tensor, nn

from painting2photo.networks.discriminators import Discriminator
from painting2photo.networks.generators import Generator, register_generator


@register_generator("gated_residual")
class GatedResidualGenerator(Generator):
    """Blends each pixel with a predicted color. Model files store the kind and these arguments."""

    receptive_radius = 3

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv2d(3, channels, 3, padding=1),
            nn.ReLU(),
            nn.Conv2d(channels, channels, 3, padding=1),
            nn.ReLU(),
            nn.Conv2d(channels, 4, 3, padding=1),
        )

    def forward(self, images: Tensor) -> Tensor:
        outputs = self.layers(images)
        colors, gate = torch.tanh(outputs[:, :3]), torch.sigmoid(outputs[:, 3:])
        return images + gate * (colors - images)


class SmallDiscriminator(Discriminator):
    """Gives one logit for each patch. `width` comes from model.discriminator.width."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv2d(3, width, 4, 2, 1),
            nn.LeakyReLU(0.2),
            nn.Conv2d(width, 2 * width, 4, 2, 1),
            nn.LeakyReLU(0.2),
            nn.Conv2d(2 * width, 1, 3, 1, 1),
        )

    def forward(self, images: Tensor) -> Tensor:
        return self.layers(images)
