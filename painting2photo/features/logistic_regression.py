"""Multinomial logistic regression, which fits every linear probe."""

import torch
from torch import Tensor
from torch.nn import functional as F

WEIGHT_DECAY = 0.01
MAX_ITERATIONS = 60
STD_REGULARIZER = 0.1
"""The fraction of the mean standard deviation that is added to each channel's own."""


def fit_linear_layer(
    features: Tensor, targets: Tensor, weight_decay: float = WEIGHT_DECAY
) -> tuple[Tensor, Tensor]:
    """Minimize the weighted cross-entropy with L-BFGS, on standardized features.

    Args:
        features: (samples, channels).
        targets: (samples, classes) non-negative weights, such as one-hot rows times a sample weight.
        weight_decay: The L2 penalty on the weights of the standardized features.

    Returns:
        The (classes, channels) weight and the (classes,) bias, which apply to unstandardized features.
    """
    features = features.float()
    std, mean = torch.std_mean(features, 0, correction=0)
    std = std + STD_REGULARIZER * std.mean() + 1e-8
    features = (features - mean).div_(std)
    weight = torch.zeros(targets.shape[1], features.shape[1], requires_grad=True)
    bias = torch.zeros(targets.shape[1], requires_grad=True)
    optimizer = torch.optim.LBFGS([weight, bias], max_iter=MAX_ITERATIONS, line_search_fn="strong_wolfe")

    def compute_loss() -> Tensor:
        optimizer.zero_grad()
        logits = F.linear(features, weight, bias)
        cross_entropy = F.cross_entropy(logits, targets, reduction="sum") / targets.sum()
        loss = cross_entropy + weight_decay / 2 * weight.square().sum()
        loss.backward()
        return loss.detach()

    optimizer.step(compute_loss)
    unscaled_weight = weight.detach() / std
    return unscaled_weight, bias.detach() - unscaled_weight @ mean
