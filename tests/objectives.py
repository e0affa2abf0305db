"""Small objectives and batches for the tests of losses and training steps."""

import dataclasses

import torch

from painting2photo.config.loss import LossConfig
from painting2photo.config.model import BackboneConfig, ModelConfig
from painting2photo.data.batch import RANDOM_VALUE_COUNT, Batch, DomainCrops, convert_crops
from painting2photo.networks.color_statistics import compute_color_statistics
from painting2photo.training.objective import GANObjective

LOSS = LossConfig(2, 3, 5, 7, 11, 13, "least_squares", "relative", "relu2_2", "relu1_2", None)
NO_SHIFT = torch.zeros(2, dtype=torch.long)


def create_crops(images):
    """Wrap (batch, 3, size, size) `images` in [-1, 1] as the data module would."""
    count = len(images)
    return DomainCrops(
        ((images + 1) * 127.5).permute(0, 2, 3, 1),
        compute_color_statistics(images),
        torch.zeros(count, dtype=torch.long),
        torch.zeros(count, RANDOM_VALUE_COUNT),
    )


def create_source(images):
    return convert_crops(create_crops(images), torch.contiguous_format)


PAINTINGS, PHOTOS = (
    torch.rand(2, 2, 3, 32, 32, generator=torch.Generator().manual_seed(0)) - torch.eye(3)[0, :, None, None]
)
BATCH = Batch(create_crops(PAINTINGS), create_crops(PHOTOS))
SOURCES = {"to_photo": create_source(PAINTINGS), "to_painting": create_source(PHOTOS)}


def build_objective(weights, batch_calls=True, shift=0, layers=(), **loss_changes):
    torch.manual_seed(0)
    model = ModelConfig(
        two_way=True,
        generator={"kind": "resnet", "width": 4, "blocks": 1},
        discriminator={"width": 4, "patch_weight": 1, "layers": list(layers), "head_width": 16},
        backbone=BackboneConfig("vgg16", str(weights["vgg"])),
        pool=0,
        shift=shift,
        ema=0.9,
    )
    return GANObjective(model, dataclasses.replace(LOSS, **loss_changes), batch_calls=batch_calls)
