"""VGG-16 and VGG-19, with layers by name, truncated after the deepest requested layer."""

from collections.abc import Collection, Iterable

import torch
from torch import Tensor, nn

from painting2photo.errors import require

BLOCK_DEPTHS = {"vgg16": (2, 2, 3, 3, 3), "vgg19": (2, 2, 4, 4, 4)}
BLOCK_WIDTHS = (64, 128, 256, 512, 512)
IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)


class VGG(nn.Module):
    """Maps ImageNet-normalized (batch, 3, height, width) images to activations. Built on the meta device.

    Args:
        name: "vgg16" or "vgg19".
        layers: The layers that `forward` may be asked for, such as relu2_2 or conv4_2.
        average_pool: Whether average pooling replaces max pooling.
    """

    def __init__(self, name: str, layers: Collection[str], average_pool: bool = False) -> None:
        super().__init__()
        modules: dict[str, nn.Module] = {}
        self.channels: dict[str, int] = {}
        input_channels = 3
        for block, (depth, width) in enumerate(zip(BLOCK_DEPTHS[name], BLOCK_WIDTHS, strict=True), 1):
            for index in range(1, depth + 1):
                conv_name, relu_name = f"conv{block}_{index}", f"relu{block}_{index}"
                modules[conv_name] = nn.Conv2d(input_channels, width, 3, padding=1, device="meta")
                modules[relu_name] = nn.ReLU(inplace=conv_name not in layers)
                self.channels[conv_name] = self.channels[relu_name] = width
                input_channels = width
            modules[f"pool{block}"] = nn.AvgPool2d(2) if average_pool else nn.MaxPool2d(2)
        for layer in layers:
            require(layer in self.channels, f"{name} has no layer {layer}: names have the form relu2_2")
        self.layer_names = truncate_layer_names(list(modules), layers)
        # The indices match those of torchvision and timm, so their weight files load unchanged.
        self.features = nn.Sequential(*(modules[layer_name] for layer_name in self.layer_names))

    def forward(self, x: Tensor, layers: Collection[str]) -> dict[str, Tensor]:
        return collect_activations(zip(self.layer_names, self.features, strict=True), x, layers)


def truncate_layer_names(names: list[str], layers: Collection[str]) -> list[str]:
    """Return `names` up to and including the last of `layers`."""
    last_index = max(names.index(layer) for layer in layers)
    return names[: last_index + 1]


def collect_activations(
    stages: Iterable[tuple[str, nn.Module]], x: Tensor, layers: Collection[str]
) -> dict[str, Tensor]:
    """Run `stages` in order until each of `layers` has run, and return those layers' outputs."""
    outputs = {}
    for name, stage in stages:
        x = stage(x)
        if name in layers:
            outputs[name] = x
        if all(layer in outputs for layer in layers):
            break
    return outputs


class ImageNetNormalization(nn.Module):
    """Maps (batch, 3, height, width) images in [-1, 1] to ImageNet's standardized range."""

    mean: Tensor
    std: Tensor

    def __init__(self) -> None:
        super().__init__()
        mean = torch.tensor(IMAGENET_MEAN).view(3, 1, 1)
        std = torch.tensor(IMAGENET_STD).view(3, 1, 1)
        self.register_buffer("mean", 2 * mean - 1, persistent=False)
        self.register_buffer("std", 2 * std, persistent=False)

    def forward(self, images: Tensor) -> Tensor:
        return (images - self.mean) / self.std
