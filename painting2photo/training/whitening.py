"""Gradient whitening, as in the Muon optimizer: all singular values are brought close to 1.

A small generator's gradient is dominated by a few directions that shift color. After whitening, the many
weak directions that shape texture learn at the same speed.
"""

from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor

NEWTON_SCHULZ_COEFFICIENTS = (3.4445, -4.775, 2.0315)
ITERATION_COUNT = 5


def whiten_gradients(parameters: Iterable[Tensor], batch_calls: bool = False) -> None:
    """Whiten the gradient of each convolution weight in place; with `batch_calls`, equal shapes together."""
    gradients_by_shape = defaultdict(list)
    for parameter in parameters:
        if parameter.grad is not None and parameter.ndim == 4:
            gradients_by_shape[parameter.shape].append(parameter.grad.permute(0, 2, 3, 1))
    for gradients in gradients_by_shape.values():
        matrices = [gradient.flatten(1) for gradient in gradients]
        results = (
            torch.vmap(whiten_matrix)(torch.stack(matrices)) if batch_calls else map(whiten_matrix, matrices)
        )
        for gradient, result in zip(gradients, results, strict=True):
            gradient.copy_(result.view(gradient.shape))


def whiten_matrix(matrix: Tensor) -> Tensor:
    """Run Newton-Schulz iterations on the Gram matrix, which is smaller than a convolution's weights."""
    linear, cubic, quintic = NEWTON_SCHULZ_COEFFICIENTS
    matrix = matrix / (matrix.norm() + 1e-12)
    gram = matrix @ matrix.T
    identity = torch.eye(len(gram), device=gram.device)
    transform = identity
    for _ in range(ITERATION_COUNT):
        factor = torch.addmm(linear * identity + cubic * gram, gram, gram, alpha=quintic)
        gram = factor @ gram @ factor
        transform = factor @ transform
    return transform @ matrix
