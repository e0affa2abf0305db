"""The content term of the semantic recipe: it preserves shapes, objects and pigments, but not the ground."""

import torch
from torch import Tensor
from torch.nn import functional as F

from painting2photo.features.backbone import PIXELS
from painting2photo.losses.base import LossContext, LossTerm
from painting2photo.losses.mark_probe import MarkProbe
from painting2photo.losses.structure import standardize_features

COLOR_BLOCK_SIDE = 4
TAN_DIRECTION = (0.4, 0.92)
"""The hue of aged paper and silk, as a unit vector of (red - green, yellow - blue)."""
MAX_TAN_CHROMA = 0.25
MAX_WHITE_DARKENING = 0.25


class SemanticContentLoss(LossTerm):
    """Four distances between a translation and its source, each with its own weight.

    Args:
        shape_layer: A convolutional layer.
        token_layer: A transformer layer.
        shapes: The weight of the squared error between standardized features at `shape_layer`.
        tokens: The weight of the squared error between mean-centered unit tokens.
        layout: The weight of the squared error between the tokens' self-similarities, above `layout_margin`.
        layout_margin: The self-similarity error that is free in each image.
        pigments: The weight of the color error where the source is saturated, or whiter than its ground.
        mark_layer: The layer of a `MarkProbe`, whose inscriptions and seals all four ignore; or None.
        mark_channels: The width of `mark_layer`.
    """

    coefficients: Tensor

    def __init__(
        self,
        shape_layer: str,
        token_layer: str,
        shapes: float,
        tokens: float,
        layout: float,
        layout_margin: float,
        pigments: float,
        mark_layer: str | None = None,
        mark_channels: int = 384,
    ) -> None:
        super().__init__()
        self.shape_layer, self.token_layer = shape_layer, token_layer
        self.probe = MarkProbe(mark_layer, mark_channels) if mark_layer else None
        self.feature_layers = [shape_layer, token_layer, mark_layer or token_layer]
        # A buffer, so that compiled code does not depend on the values.
        coefficients = torch.tensor([shapes, tokens, layout, layout_margin, pigments], dtype=torch.float32)
        self.register_buffer("coefficients", coefficients, persistent=False)

    def forward(self, context: LossContext) -> dict[str, Tensor]:
        output, target = context.translation_features, context.target_features
        shapes, tokens, layout, layout_margin, pigments = self.coefficients.unbind()
        losses = {}
        weights = torch.ones_like(target[self.token_layer][:, :1], dtype=torch.float32)
        if self.probe is not None:
            losses["probe"], mark_mask = self.probe(context)
            weights = 1 - mark_mask

        output_shapes, target_shapes = (standardize_features(x[self.shape_layer]) for x in (output, target))
        losses["shapes"] = shapes * _average_errors((output_shapes - target_shapes).square(), weights)
        output_tokens, target_tokens = (_center_tokens(x[self.token_layer]) for x in (output, target))
        token_errors = (output_tokens - target_tokens).square().sum(1, keepdim=True)
        losses["tokens"] = tokens * _average_errors(token_errors, weights)
        output_similarity, target_similarity = (
            _compute_self_similarity(x * weights) for x in (output_tokens, target_tokens)
        )
        layout_errors = (output_similarity - target_similarity).square().mean((1, 2))
        losses["layout"] = layout * (layout_errors - layout_margin).relu().mean()
        losses["pigments"] = pigments * _average_errors(
            compute_pigment_errors(target[PIXELS], output[PIXELS]), weights
        )
        return losses


def compute_pigment_errors(sources: Tensor, outputs: Tensor) -> Tensor:
    """Return the color error of each 4x4 block: 0 on ink and on the ground, which is the median color."""
    sources, outputs = F.avg_pool2d(sources, COLOR_BLOCK_SIDE), F.avg_pool2d(outputs, COLOR_BLOCK_SIDE)
    lightness, chroma = _split_colors(sources)
    output_lightness, output_chroma = _split_colors(outputs)
    ground_lightness, ground_chroma = _split_colors(sources.flatten(2).median(2).values[..., None, None])
    red, yellow = chroma.split(1, 1)
    tan = (TAN_DIRECTION[0] * red + TAN_DIRECTION[1] * yellow).clamp(0, MAX_TAN_CHROMA)
    saturation = torch.hypot(red - TAN_DIRECTION[0] * tan, yellow - TAN_DIRECTION[1] * tan)
    saturation = torch.minimum(saturation, (chroma - ground_chroma).norm(dim=1, keepdim=True))
    colored = _apply_ramp(saturation, 0.04, 0.14) * _apply_ramp(sources.amax(1, keepdim=True), -0.3, 0.2)
    white = _apply_ramp(lightness - ground_lightness, 0.08, 0.23) * _apply_ramp(lightness, 0.2, 0.5)
    chroma_errors = (output_chroma - chroma).abs().sum(1, keepdim=True)
    darkening = (lightness - output_lightness - MAX_WHITE_DARKENING).relu()
    return torch.maximum(colored, white) * chroma_errors + white * darkening


def _apply_ramp(values: Tensor, low: float, high: float) -> Tensor:
    return ((values - low) / (high - low)).clamp(0, 1)


def _split_colors(images: Tensor) -> tuple[Tensor, Tensor]:
    """Return the lightness, and the two opponent channels (red - green, yellow - blue)."""
    red, green, blue = images.split(1, 1)
    return (red + green + blue) / 3, torch.cat([red - green, (red + green) / 2 - blue], 1) / 2


def _center_tokens(tokens: Tensor) -> Tensor:
    return F.normalize(tokens.float() - tokens.float().mean((2, 3), keepdim=True), dim=1)


def _compute_self_similarity(tokens: Tensor) -> Tensor:
    return (tokens.flatten(2).mT @ tokens.flatten(2)).float()


def _average_errors(errors: Tensor, weights: Tensor) -> Tensor:
    return (errors * F.interpolate(weights, errors.shape[2:])).mean()
