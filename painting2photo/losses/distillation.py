"""Distillation: the generator learns the translations of a trained model."""

from collections.abc import Sequence

import torch
from torch import Tensor

from painting2photo.config.directions import TO_PHOTO
from painting2photo.features.backbone import PIXELS
from painting2photo.inference.model_file import load_model
from painting2photo.losses.back_translation import compute_relative_error
from painting2photo.losses.base import LossContext, LossTerm


class DistillationLoss(LossTerm):
    """The pixel error and the relative feature error at `layers`, against the photos that `teacher` makes.

    `teacher` is a pretrained model's name, a run directory or a model file.
    """

    def __init__(self, teacher: str, layers: Sequence[str]) -> None:
        super().__init__()
        self.teacher = load_model(teacher).get_generator(TO_PHOTO)
        self.feature_layers = list(layers)

    def forward(self, context: LossContext) -> dict[str, Tensor]:
        with torch.no_grad():
            target = context.extract_features(
                self.teacher(context.source.images).float(), self.feature_layers
            )
        output = context.translation_features
        return {
            "pixels": (output[PIXELS] - target[PIXELS]).abs().mean(),
            "features": compute_relative_error(output, target, self.feature_layers),
        }
