"""The style-transfer loss of Gatys et al., as the sand paper uses it."""

import dataclasses
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from painting2photo.features.pretrained import load_frozen_weights
from painting2photo.features.vgg import VGG, ImageNetNormalization
from painting2photo.performance.devices import has_native_bf16


@dataclass(frozen=True)
class TransferRecipe:
    """The VGG layers of a method, and its defaults for `beta` and `iterations`."""

    content_layer: str
    style_layers: tuple[str, ...]
    beta: float
    iterations: tuple[int, ...]


PAPER = TransferRecipe("conv4_2", ("conv1_1", "conv2_1", "conv3_1", "conv4_1", "conv5_1"), 6, (32, 24))
PLAIN = dataclasses.replace(PAPER, beta=30)  # With a lower beta, the photo keeps its colors.
LIGHTBOX = TransferRecipe("conv3_1", ("conv1_1", "conv2_1", "conv3_1"), 18, (20, 10))


@lru_cache(2)
def load_vgg(name: str, weights: str, recipe: TransferRecipe, device: torch.device) -> VGG:
    """Load a frozen VGG with average pooling, truncated after the last layer of `recipe`."""
    vgg = VGG(name, [recipe.content_layer, *recipe.style_layers], average_pool=True)
    load_frozen_weights(vgg, weights, "vgg.weights")
    return vgg.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]


class _GramFunction(torch.autograd.Function):
    """The matrix is symmetric, so the backward pass needs one matrix product where autograd uses two."""

    @staticmethod
    def forward(context: Any, rows: Tensor) -> Tensor:
        context.save_for_backward(rows)
        _, height, width, channels = rows.shape
        # A large layer is not copied to float32: over its many rows, the products' rounding averages out.
        is_blockwise = rows.dtype == torch.bfloat16 and width >= channels
        blocks = rows if is_blockwise else rows.flatten(1, 2)[:, None].float()
        return (blocks.mT @ blocks).float().sum(1) / (height * width)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> Tensor:
        (rows,), (gradient,) = context.saved_tensors, gradients
        pixels = rows.flatten(1, 2)
        return (pixels @ ((gradient + gradient.mT) / pixels.shape[1]).to(rows.dtype)).view(rows.shape)


def compute_gram_matrix(features: Tensor) -> Tensor:
    """Map (N, C, H, W) to float32 (N, C, C), divided by H x W so that it is independent of the size."""
    return _GramFunction.apply(features.permute(0, 2, 3, 1))


class StyleLoss:
    """alpha x content + beta x style, for each of a batch of RGB images from 0 to 1."""

    def __init__(
        self, vgg: VGG, recipe: TransferRecipe, contents: Tensor, style: Tensor, alpha: float, beta: float
    ) -> None:
        self.vgg, self.recipe, self.alpha, self.beta = vgg, recipe, alpha, beta
        self.normalize = ImageNetNormalization().to(contents.device)
        self.contents = self._extract_features(contents, [recipe.content_layer])[recipe.content_layer]
        self.grams = {
            name: compute_gram_matrix(x)
            for name, x in self._extract_features(style, list(recipe.style_layers)).items()
        }

    def __call__(self, images: Tensor) -> Tensor:
        features = self._extract_features(images, [self.recipe.content_layer, *self.recipe.style_layers])
        errors = F.mse_loss(features[self.recipe.content_layer], self.contents, reduction="none")
        content = errors.mean((1, 2, 3), dtype=torch.float32)
        # The mean over a Gram matrix of N channels is the paper's sum over N squared.
        layers = [
            (compute_gram_matrix(features[name]) - target).square().mean((1, 2)) / 4
            for name, target in self.grams.items()
        ]
        return self.alpha * content + self.beta * torch.stack(layers).mean(0)

    def _extract_features(self, images: Tensor, layers: list[str]) -> dict[str, Tensor]:
        x = self.normalize(2 * images - 1).contiguous(memory_format=torch.channels_last)
        with torch.autocast(x.device.type, torch.bfloat16, enabled=has_native_bf16(x.device)):
            return self.vgg(x, layers)
