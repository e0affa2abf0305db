"""The frozen networks whose features the loss terms and the discriminator heads read."""

from collections.abc import Collection, Mapping
from typing import Any

from torch import Tensor, nn

from painting2photo.config.model import BackboneConfig
from painting2photo.errors import require
from painting2photo.extensions import instantiate
from painting2photo.features.pretrained import load_frozen_weights
from painting2photo.features.vgg import BLOCK_DEPTHS, VGG, ImageNetNormalization

PIXELS = "pixels"
RESNET_NAMES = ("resnet18", "resnet34")

type FeatureMaps = dict[str, Tensor]
"""(batch, channels, height, width) tensors by layer name. A backbone's include its input under PIXELS."""


class Backbone(nn.Module):
    """A frozen feature extractor. `forward(images, layers)` maps images in [-1, 1] to `FeatureMaps`.

    Its weights are left out of checkpoints, so a constructor must load them itself.

    Attributes:
        channels: The width of each layer that it offers, by name.
    """

    channels: dict[str, int]


class ImageNetBackbone(Backbone):
    """A VGG or a ResNet, built only as deep as the last of `layers`. `setting` is its weights' config key."""

    def __init__(
        self, config: BackboneConfig, layers: Collection[str], setting: str = "model.backbone.weights"
    ) -> None:
        super().__init__()
        is_resnet = config.name not in BLOCK_DEPTHS
        self.normalization = ImageNetNormalization()
        self.network: Any
        if is_resnet:
            from painting2photo.features.resnet import ResNetStages  # Imports torchvision, which is slow.

            self.network = ResNetStages(config.name, layers)
        else:
            self.network = VGG(config.name, layers)
        load_frozen_weights(self.network, config.weights, setting)
        if is_resnet:
            self.network.fold_norms()
        self.channels = self.network.channels

    def forward(self, images: Tensor, layers: Collection[str]) -> FeatureMaps:
        return self.network(self.normalization(images), layers)


class CombinedBackbone(Backbone):
    """Takes each layer from the first of `backbones` that has it. It always stays in evaluation mode."""

    def __init__(self, backbones: list[Backbone]) -> None:
        super().__init__()
        self.backbones = nn.ModuleList(backbones).requires_grad_(False).eval()
        self.channels = {}
        self.backbone_indices: dict[str, int] = {}
        for index, backbone in enumerate(backbones):
            for layer, channels in backbone.channels.items():
                self.channels.setdefault(layer, channels)
                self.backbone_indices.setdefault(layer, index)

    def train(self, mode: bool = True) -> CombinedBackbone:
        return self

    def forward(self, images: Tensor, layers: Collection[str]) -> FeatureMaps:
        features = {PIXELS: images}
        for index, backbone in enumerate(self.backbones):
            own_layers = [layer for layer in layers if self.backbone_indices[layer] == index]
            if own_layers:
                features.update(backbone(images, own_layers))
        return features


def build_loss_backbone(
    config: BackboneConfig, extra_description: Mapping[str, Any] | None, layers: Collection[str]
) -> CombinedBackbone:
    """Build the networks that offer `layers`. The ImageNet network is loaded only if one of them needs it.

    Args:
        config: `model.backbone`.
        extra_description: `model.extra_backbone`. Its constructor receives `layers` if it has that parameter.
        layers: The layers that the loss terms and the discriminators read.
    """
    backbones: list[Backbone] = []
    remaining_layers = set(layers)
    if extra_description:
        backbones.append(
            instantiate(extra_description, Backbone, "model.extra_backbone", layers=sorted(layers))
        )
        remaining_layers -= backbones[0].channels.keys()
    if remaining_layers:
        names = (*BLOCK_DEPTHS, *RESNET_NAMES)
        require(config.name in names, f"model.backbone.name={config.name} is not one of {', '.join(names)}")
        backbones.append(ImageNetBackbone(config, remaining_layers))
    return CombinedBackbone(backbones)
