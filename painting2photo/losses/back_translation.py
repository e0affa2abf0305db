"""Back-translation: a generated image and its source form a training pair for the opposite generator."""

from collections.abc import Sequence

import torch
from torch import Tensor

from painting2photo.config.directions import OPPOSITE_DIRECTION
from painting2photo.features.backbone import PIXELS, FeatureMaps
from painting2photo.losses.base import LossContext, LossTerm


class BackTranslationLoss(LossTerm):
    """Translates the translation back, and compares the result with the source.

    With `directions: [to_painting]`, the photo generator gets pairs whose target is a real photo. The results
    also join its discriminator's generated samples: they differ from real photos in appearance alone.

    Args:
        layers: The backbone layers to compare.
        pixels: The weight of the mean absolute error.
        features: The weight of the relative squared error, averaged over `layers`.
        adversarial: The weight of the adversarial loss.
        gradient_fraction: The fraction of the gradient that reaches this direction's generator. At 1 it
            learns to hide the source in its output; at 0 nothing makes its output informative.
    """

    coefficients: Tensor

    def __init__(
        self,
        layers: Sequence[str],
        pixels: float,
        features: float,
        adversarial: float,
        gradient_fraction: float,
    ) -> None:
        super().__init__()
        self.feature_layers = list(layers)
        # A buffer, so that compiled code does not depend on the values.
        coefficients = torch.tensor([pixels, features, adversarial, gradient_fraction], dtype=torch.float32)
        self.register_buffer("coefficients", coefficients, persistent=False)

    def forward(self, context: LossContext) -> dict[str, Tensor]:
        pixels, features, adversarial, gradient_fraction = self.coefficients.unbind()
        translation, opposite = context.outputs.translation, OPPOSITE_DIRECTION[context.direction]
        translation = translation.detach() + gradient_fraction * (translation - translation.detach())
        output = context.extract_features(context.translate_back(translation), self.feature_layers)
        context.add_discriminator_fakes(output, opposite)
        target = context.target_features
        return {
            "pixels": pixels * (output[PIXELS] - target[PIXELS]).abs().mean(),
            "features": features * compute_relative_error(output, target, self.feature_layers),
            "adversarial": adversarial * context.compute_adversarial_loss(output, opposite),
        }


def compute_relative_error(output: FeatureMaps, target: FeatureMaps, layers: Sequence[str]) -> Tensor:
    """Return the mean over `layers` of the squared error, divided by the mean square of `target`."""
    errors = [
        (output[layer].float() - target[layer].float()).square().mean()
        / (target[layer].float().square().mean() + 1e-8)
        for layer in layers
    ]
    return torch.stack(errors).mean()
