"""Pretrained encoders for evaluation and analysis.

Each maps (images, 3, size, size) in [-1, 1] to (images, channels) vectors and a list of feature maps.
"""

import math
from pathlib import Path
from typing import Any
from urllib.parse import urlparse

import torch
import torchvision
from torch import Tensor, nn
from torch.nn import functional as F

from painting2photo.config.evaluator import EncoderConfig
from painting2photo.config.model import BackboneConfig
from painting2photo.errors import UserError, get_first_line, require
from painting2photo.features.backbone import ImageNetBackbone
from painting2photo.features.pretrained import load_frozen_weights, locate_weights
from painting2photo.features.token_linear import apply_token_linear
from painting2photo.features.vgg import ImageNetNormalization

type EncoderOutput = tuple[Tensor, list[Tensor]]


def find_weights_file(network: EncoderConfig, setting: str) -> Path:
    """Return the file of `network.weights`, downloading it once. `setting` is its config key."""
    source, _, weights_name = network.weights.partition("/")
    if source != "torchvision" or Path(network.weights).is_file():
        return locate_weights(network.weights, setting)
    try:
        url = torchvision.models.get_model_weights(network.name)[weights_name or "DEFAULT"].url
    except (KeyError, ValueError) as error:
        raise UserError(f"{setting}: {network.weights} does not exist for {network.name}") from error
    file = Path(torch.hub.get_dir(), "checkpoints", Path(urlparse(url).path).name)
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        try:
            torch.hub.download_url_to_file(url, str(file))
        except OSError as error:
            raise UserError(
                f"cannot download {network.name} ({get_first_line(error)}): "
                f"name a local file with {setting}=FILE"
            ) from error
    return file


class ResNetEncoder(nn.Module):
    """Its feature maps are the last two stages, since the last alone is too coarse for a small subject."""

    LAYERS = ("layer3", "layer4")

    def __init__(self, network: EncoderConfig, file: Path, setting: str) -> None:
        super().__init__()
        self.backbone = ImageNetBackbone(BackboneConfig(network.name, str(file)), self.LAYERS, setting)

    def forward(self, images: Tensor) -> EncoderOutput:
        fine_map, coarse_map = self.backbone(images, self.LAYERS).values()
        return coarse_map.mean((2, 3)), [fine_map, coarse_map]


class DeepLabEncoder(nn.Module):
    """Its feature map is its logits for the 21 PASCAL VOC classes."""

    def __init__(self, network: EncoderConfig, file: Path, setting: str) -> None:
        super().__init__()
        self.normalization = ImageNetNormalization()
        with torch.device("meta"):
            self.model = torchvision.models.get_model(network.name, weights_backbone=None)
        load_frozen_weights(self.model, str(file), setting)

    def forward(self, images: Tensor) -> EncoderOutput:
        logits = self.model.classifier(self.model.backbone(self.normalization(images))["out"])
        return logits.mean((2, 3)), [logits]


class TimmEncoder(nn.Module):
    """A timm network. A vision transformer's vector is its class token, and its map is its patch tokens.

    Inputs are normalized with the mean and std of the weights' `pretrained_cfg`. `legacy_normalization` is
    what format 1 probes were fitted with: ImageNet's statistics for a transformer, and otherwise none.
    """

    input_mean: Tensor
    input_std: Tensor

    def __init__(
        self, network: EncoderConfig, file: Path, setting: str, legacy_normalization: bool = False
    ) -> None:
        import timm

        super().__init__()
        require(timm.is_model(network.name), f"{network.name} is not a timm architecture")
        # One architecture has weights with different statistics, which the tag in a hub name selects.
        hub_name = network.weights.removeprefix("timm/")
        is_tagged = hub_name.startswith(f"{network.name}.") and hub_name in timm.list_pretrained()
        self.is_transformer = "vit" in network.name
        options: dict[str, Any] = {"img_size": network.size} if self.is_transformer else {}
        try:
            self.model: Any = timm.create_model(
                hub_name if is_tagged else network.name,
                pretrained=True,
                pretrained_cfg_overlay={"file": str(file), "custom_load": False},
                num_classes=0,
                **options,
            )
        except Exception as error:  # Reading a damaged file can raise anything.
            raise UserError(f"{setting}: {file} does not hold {network.name}") from error
        apply_token_linear(self.model)

        if not legacy_normalization:
            pretrained_config: Any = self.model.pretrained_cfg
            statistics = pretrained_config["mean"], pretrained_config["std"]
        elif self.is_transformer:
            statistics = timm.data.IMAGENET_DEFAULT_MEAN, timm.data.IMAGENET_DEFAULT_STD
        else:
            statistics = timm.data.IMAGENET_INCEPTION_MEAN, timm.data.IMAGENET_INCEPTION_STD
        # timm's statistics are for the range [0, 1].
        mean, std = torch.tensor(statistics).view(2, 3, 1, 1)
        self.register_buffer("input_mean", 2 * mean - 1, persistent=False)
        self.register_buffer("input_std", 2 * std, persistent=False)

    def normalize_images(self, images: Tensor) -> Tensor:
        """Map `images` from [-1, 1] to the range that the weights expect."""
        return (images - self.input_mean) / self.input_std

    def forward(self, images: Tensor) -> EncoderOutput:
        features = self.model.forward_features(self.normalize_images(images))
        if not self.is_transformer:
            return features.mean((2, 3)), [features]
        patch_tokens = features[:, self.model.num_prefix_tokens :]
        grid_side = math.isqrt(patch_tokens.shape[1])
        return features[:, 0], [patch_tokens.mT.unflatten(2, (grid_side, grid_side))]


def build_encoder(
    network: EncoderConfig, file: Path, setting: str, legacy_normalization: bool = False
) -> nn.Module:
    """Build `network` with the weights in `file`, in evaluation mode. It preserves the random state."""
    is_torchvision = network.name in torchvision.models.list_models()
    model: nn.Module
    with torch.random.fork_rng(devices=[]):
        if is_torchvision and network.name.startswith("resnet"):
            model = ResNetEncoder(network, file, setting)
        elif is_torchvision and network.name.startswith("deeplab"):
            model = DeepLabEncoder(network, file, setting)
        else:
            model = TimmEncoder(network, file, setting, legacy_normalization)
    return model.eval().to(memory_format=torch.channels_last)  # type: ignore[call-overload]


def concatenate_feature_maps(maps: list[Tensor]) -> Tensor:
    """Resize `maps` to the first one's height and width, and concatenate their channels."""
    size = maps[0].shape[2:]
    return torch.cat([F.interpolate(feature_map, size, mode="bilinear") for feature_map in maps], 1)
