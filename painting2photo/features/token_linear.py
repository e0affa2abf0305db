"""A tuned CPU kernel for a transformer's linear layers. It keeps their parameters and state-dict keys."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


def compute_token_linear(tokens: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """Return `F.linear(tokens, weight, bias)`.

    Eager CPU inputs of shape (images, tokens, channels) take a 1x1 convolution. That runs in oneDNN, which is
    faster than the BLAS matrix product on AMD processors.
    """
    if tokens.ndim != 3 or not tokens.is_cpu or torch.compiler.is_compiling():
        return F.linear(tokens, weight, bias)
    feature_map = tokens[:, None].movedim(3, 1)  # (images, channels, 1, tokens), channels-last.
    return F.conv2d(feature_map, weight[..., None, None], bias).movedim(1, 3)[:, 0]


class TokenLinear(nn.Linear):
    """`nn.Linear`, computed by `compute_token_linear`."""

    def forward(self, input: Tensor) -> Tensor:
        return compute_token_linear(input, self.weight, self.bias)


def apply_token_linear(network: nn.Module) -> None:
    """Switch each `nn.Linear` of `network` to `TokenLinear`, in place."""
    for layer in network.modules():
        if type(layer) is nn.Linear:
            layer.__class__ = TokenLinear
