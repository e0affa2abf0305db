"""DINOv2 features of one PIL image, which the genre, motif and bird probes read."""

import math
from typing import NamedTuple

import torch
from PIL import Image
from torch import Tensor

from painting2photo.errors import require
from painting2photo.features.dinov2 import TOKEN_STRIDE, DinoV2, normalize_tokens
from painting2photo.features.token_probe import TokenProbe
from painting2photo.regions.probabilities import extract_tokens

LAYERS = ["block8", "block11"]
SCALE = 256
"""An image is resized to about the area of a square with this side, in pixels."""
MAX_ASPECT_RATIO = 4


class Embedding(NamedTuple):
    """The features of one image, on the CPU.

    Attributes:
        vector: (1, channels): the class token of the last block.
        tokens: (1, channels, rows, columns): the patch tokens of LAYERS.
    """

    vector: Tensor
    tokens: Tensor


class ImageEmbedder:
    """Computes the `Embedding` of RGB images. One thread at a time may use it.

    Args:
        weights: DINOv2 weights in timm's layout: a Hugging Face name or a file.
        device: Where the network runs.
    """

    def __init__(self, weights: str, device: torch.device | str = "cpu") -> None:
        self.weights = weights
        self.backbone = DinoV2(LAYERS, weights, "backbone").to(device)
        require(set(LAYERS) <= set(self.backbone.channels), f"backbone={weights} has no layer {LAYERS[-1]}")

    def embed_image(self, image: Image.Image, scale: int = SCALE) -> Embedding:
        """Resize `image` to about `scale` squared pixels, and return its features."""
        aspect_ratio = min(max(image.width / image.height, 1 / MAX_ASPECT_RATIO), MAX_ASPECT_RATIO)
        width, height = (
            TOKEN_STRIDE * round(scale * math.sqrt(ratio) / TOKEN_STRIDE)
            for ratio in (aspect_ratio, 1 / aspect_ratio)
        )
        resized = image.resize((width, height), Image.Resampling.BICUBIC, reducing_gap=3)
        outputs: list[Tensor] = []
        with self.backbone.blocks[-1].register_forward_hook(lambda _, __, output: outputs.append(output)):
            tokens = extract_tokens(self.backbone, resized, LAYERS)
        vector = normalize_tokens(outputs[0][:, 0]) * self.backbone.output_gain + self.backbone.output_offset
        return Embedding(vector.cpu(), tokens.cpu())

    def check_probe(self, probe: TokenProbe) -> None:
        """Raise UserError unless `probe` was fitted on features of this network's width."""
        require(
            probe.weight.shape[1] == sum(self.backbone.channels.get(layer, 0) for layer in probe.layers),
            f"the {probe.task} probe was fitted on {probe.backbone}, not on backbone={self.weights}",
        )
