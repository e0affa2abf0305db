"""ResNet feature stages, truncated after the deepest requested layer."""

from collections.abc import Collection
from itertools import pairwise

import torch
import torchvision
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from painting2photo.errors import require
from painting2photo.features.vgg import collect_activations, truncate_layer_names

LAYER_CHANNELS = {"relu": 64, "layer1": 64, "layer2": 128, "layer3": 256, "layer4": 512}


class ResNetStages(nn.Module):
    """Maps ImageNet-normalized (batch, 3, height, width) images to activations. Built on the meta device.

    Args:
        name: A torchvision model name, such as "resnet18".
        layers: The keys of LAYER_CHANNELS that `forward` may be asked for.
    """

    def __init__(self, name: str, layers: Collection[str]) -> None:
        super().__init__()
        self.channels = dict(LAYER_CHANNELS)
        for layer in layers:
            require(layer in self.channels, f"{name} has no layer {layer}: use {', '.join(self.channels)}")
        with torch.device("meta"):
            stages = dict(torchvision.models.get_model(name).named_children())
        for stage in truncate_layer_names(list(stages), layers):
            self.add_module(stage, stages[stage])

    def fold_norms(self) -> None:
        """Fuse each batch norm into the preceding convolution. The weights must be loaded."""
        for parent in list(self.modules()):
            for (name, conv), (norm_name, norm) in pairwise(list(parent.named_children())):
                if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                    setattr(parent, name, fuse_conv_bn_eval(conv, norm).requires_grad_(False))
                    setattr(parent, norm_name, nn.Identity())

    def forward(self, x: Tensor, layers: Collection[str]) -> dict[str, Tensor]:
        return collect_activations(self.named_children(), x, layers)
