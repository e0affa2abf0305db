"""Layers and filters that several networks and losses share."""

from collections.abc import Callable

from torch import Tensor, nn
from torch.nn import functional as F

NORM_EPSILON = 1e-5
INITIAL_WEIGHT_STD = 0.02


class PaddedConv(nn.Conv2d):
    """A convolution that pads by half its kernel size, in the `mode` "reflect" or "replicate"."""

    def __init__(
        self, in_channels: int, out_channels: int, kernel_size: int, mode: str, stride: int = 1
    ) -> None:
        super().__init__(in_channels, out_channels, kernel_size, stride)
        self.margin = kernel_size // 2
        self.mode = mode

    def pad_input(self, images: Tensor) -> Tensor:
        return F.pad(images, [self.margin] * 4, self.mode)

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(self.pad_input(input))


class InstanceNorm(nn.Module):
    """Instance norm without affine parameters. Unlike torch's, it keeps a channels-last layout."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.channels = channels

    def forward(self, features: Tensor) -> Tensor:
        if features.is_cpu and not features.is_contiguous():
            # The channels-last CPU kernel loses a small variance beside a large mean.
            features = features - features.mean((2, 3), keepdim=True)
        return F.group_norm(features, self.channels, eps=NORM_EPSILON)


def apply_box_filter(values: Tensor, size: int) -> Tensor:
    """Average (..., height, width) `values` over a square of odd `size`, clipped at the borders."""
    row_means = F.avg_pool2d(values, (1, size), 1, (0, size // 2), count_include_pad=False)
    return F.avg_pool2d(row_means, (size, 1), 1, (size // 2, 0), count_include_pad=False)


def replace_norms(network: nn.Module, create_norm: Callable[[int], nn.Module]) -> None:
    """Replace each `InstanceNorm` of `network` with `create_norm(channels)`."""
    for name, layer in list(network.named_modules()):
        if isinstance(layer, InstanceNorm):
            network.set_submodule(name, create_norm(layer.channels))


def initialize_weights(network: nn.Module) -> None:
    """Give each convolution normally distributed weights and zero biases, as the CycleGAN reference does."""
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d) and not layer.weight.is_meta:
            nn.init.normal_(layer.weight, 0, INITIAL_WEIGHT_STD)
            if layer.bias is not None:
                nn.init.zeros_(layer.bias)
