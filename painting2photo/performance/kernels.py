"""Faster equivalents of the layers in `networks.layers`. They keep the parameters and state-dict keys."""

from contextlib import nullcontext

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from painting2photo.networks.layers import NORM_EPSILON, InstanceNorm, PaddedConv


class TunedPaddedConv(PaddedConv):
    def pad_input(self, images: Tensor) -> Tensor:
        if self.mode == "replicate" and images.requires_grad and torch.compiler.is_compiling():
            # Inductor cannot fuse this mode's backward pass, and on a CPU it gives it the wrong layout.
            for axis in 2, 3:
                first_edge = [images.narrow(axis, 0, 1)] * self.margin
                last_edge = [images.narrow(axis, -1, 1)] * self.margin
                images = torch.cat([*first_edge, images, *last_edge], axis)
            return images
        # On a CPU, autocast would pad in float32, which takes two more copies.
        with torch.autocast("cpu", enabled=False) if torch.is_autocast_enabled("cpu") else nullcontext():
            return super().pad_input(images)


class TunedInstanceNorm(InstanceNorm):
    def forward(self, features: Tensor) -> Tensor:
        if torch.compiler.is_compiling():
            # Inductor fuses this form in any layout; group norm would copy channels-last tensors.
            variance, mean = torch.var_mean(features.float(), (2, 3), correction=0, keepdim=True)
            return ((features - mean) * torch.rsqrt(variance + NORM_EPSILON)).to(features.dtype)
        if features.is_cpu and features.requires_grad and not features.is_contiguous():
            # The backward pass of channels-last group norm is not vectorized on a CPU; batch norm's is.
            weight = torch.ones(self.channels)  # A float32 weight makes the statistics float32.
            return torch.cat(
                [F.batch_norm(image, None, None, weight, training=True) for image in features.split(1)]
            )
        return super().forward(features)


TUNED_CLASSES: dict[type[nn.Module], type[nn.Module]] = {
    PaddedConv: TunedPaddedConv,
    InstanceNorm: TunedInstanceNorm,
}


def apply_tuned_kernels(network: nn.Module) -> None:
    """Switch each layer of `network` that has a tuned equivalent to it, in place."""
    for layer in network.modules():
        layer.__class__ = TUNED_CLASSES.get(type(layer), type(layer))
