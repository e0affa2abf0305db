"""L-BFGS for a batch of images, bounded to [0, 1], without device synchronization."""

from collections.abc import Callable

import torch
from torch import Tensor

HISTORY_SIZE = 16
INITIAL_STEP_SIZE = 0.008
"""The mean change of a pixel in the first step, before any curvature is known."""


class BoxLBFGS(torch.optim.Optimizer):
    """Each image has its own history and step length. A step is one evaluation of the loss.

    A trial that raises the loss or is NaN or infinite is rejected, and the next is shorter. Pixels stay in
    the gamut, since clamping them afterwards would raise the loss. `best` holds the result.
    """

    def __init__(self, images: Tensor) -> None:
        super().__init__([images], {})
        self.images, self.best = images, images.detach().flatten(1).clone()
        batch, size = self.best.shape
        new_zeros = self.best.new_zeros
        self.loss = self.best.new_full((batch, 1), torch.inf)
        self.gradient = new_zeros(batch, size)
        self.step_length = self.best.new_ones(batch, 1)
        self.pairs = new_zeros(batch, 2 * HISTORY_SIZE, size)  # Ring buffers of s, then of y.
        self.products = new_zeros(batch, 2 * HISTORY_SIZE, 2 * HISTORY_SIZE)
        self.scale = new_zeros(batch, 1)
        self.slots = torch.arange(HISTORY_SIZE, device=images.device)
        self.step_count = 0

    @torch.no_grad()
    def step(self, closure: Callable[[], Tensor]) -> None:  # type: ignore[override]
        """`closure` returns each image's loss, and leaves the gradient of their sum."""
        self.zero_grad()
        with torch.enable_grad():
            loss = closure().detach()[:, None]
        assert self.images.grad is not None
        trial, gradient = self.images.flatten(1), self.images.grad.flatten(1)
        is_finite = (loss + gradient.sum(1, keepdim=True)).isfinite()
        is_accepted = is_finite & (loss <= self.loss)
        if self.step_count:
            self._update_history(trial - self.best, gradient - self.gradient, is_finite)
        self.best = torch.where(is_accepted, trial, self.best)
        self.gradient = torch.where(is_accepted, gradient, self.gradient)
        self.loss = torch.where(is_accepted, loss, self.loss)
        self.step_length = torch.where(is_accepted, (2 * self.step_length).clamp(max=1), self.step_length / 3)
        self.step_count += 1
        next_trial = (self.best - self.step_length * self._compute_direction()).clamp(0, 1)
        self.images.copy_(next_trial.view_as(self.images))

    def _update_history(self, s: Tensor, y: Tensor, is_finite: Tensor) -> None:
        """Store the step `s` and the gradient change `y`, or zeros if their curvature is negative."""
        curvature, squared_norm = (s * y).sum(1, keepdim=True), y.square().sum(1, keepdim=True)
        is_valid = is_finite & (curvature > 0) & (squared_norm > 0)
        self.scale = torch.where(is_valid, curvature / squared_norm, self.scale)
        slots = [self.step_count % HISTORY_SIZE, self.step_count % HISTORY_SIZE + HISTORY_SIZE]
        pair = torch.where(is_valid[:, None], torch.stack([s, y], 1), 0)
        self.pairs[:, slots[0] :: HISTORY_SIZE] = pair
        products = pair @ self.pairs.mT
        self.products[:, slots[0] :: HISTORY_SIZE] = products
        self.products[:, :, slots[0] :: HISTORY_SIZE] = products.mT

    def _compute_direction(self) -> Tensor:
        """The compact form of Byrd, Nocedal and Schnabel, on the pixels that are free to move."""
        is_at_bound = ((self.best <= 0) & (self.gradient > 0)) | ((self.best >= 1) & (self.gradient < 0))
        gradient = self.gradient.masked_fill(is_at_bound, 0)
        initial_scale = INITIAL_STEP_SIZE / gradient.abs().mean(1, keepdim=True).clamp_min(1e-30)
        scale = torch.where(self.scale > 0, self.scale, initial_scale)[..., None]
        order = (self.slots + self.step_count) % HISTORY_SIZE  # Oldest first.
        order = torch.cat([order, order + HISTORY_SIZE])
        products = self.products[:, order][:, :, order]
        sy, yy = products[:, :HISTORY_SIZE, HISTORY_SIZE:], products[:, HISTORY_SIZE:, HISTORY_SIZE:]
        sg, yg = (self.pairs @ gradient[..., None])[:, order].chunk(2, 1)
        curvatures = sy.diagonal(dim1=1, dim2=2)
        upper = sy.triu() + torch.diag_embed((curvatures == 0).float())
        p = torch.linalg.solve_triangular(upper, sg, upper=True)
        q = torch.linalg.solve_triangular(
            upper.mT, curvatures[..., None] * p + scale * (yy @ p - yg), upper=False
        )
        weights = torch.cat([q, -scale * p], 1)[:, order.argsort()]
        direction = scale[..., 0] * gradient + (weights.mT @ self.pairs)[:, 0]
        return direction.masked_fill(is_at_bound, 0).nan_to_num(0, 0, 0)
