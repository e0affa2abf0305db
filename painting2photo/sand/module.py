"""Style transfer as a LightningModule, run coarse to fine."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pytorch_lightning as pl
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from painting2photo.config.sand import ProgressCallback, SandSettings
from painting2photo.errors import require
from painting2photo.performance.devices import choose_device
from painting2photo.sand.embedded_trainer import fit_module
from painting2photo.sand.lbfgs import BoxLBFGS
from painting2photo.sand.loss import LIGHTBOX, PAPER, PLAIN, StyleLoss, load_vgg
from painting2photo.sand.styles import RAMP_KNOT_COUNT, Style

MIN_INPUT_SIDE = 16
"""The smallest side that reaches the fifth block of VGG."""


class StyleTransfer(pl.LightningModule):
    """The optimization at one scale. A step is one L-BFGS iteration."""

    def __init__(
        self, start: Tensor, loss: Callable[[Tensor], Tensor], report: Callable[[Tensor], object]
    ) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.images, self.loss, self.report = nn.Parameter(start.contiguous()), loss, report

    def configure_optimizers(self) -> BoxLBFGS:
        self.lbfgs = BoxLBFGS(self.images)
        return self.lbfgs

    def training_step(self, _: int) -> None:
        def compute_losses() -> Tensor:
            losses = self.loss(self.images)
            self.manual_backward(losses.sum())
            return losses

        optimizer: Any = self.optimizers()
        optimizer.step(compute_losses)
        self.report(self.lbfgs.loss)

    def run_iterations(self, iterations: int) -> Tensor:
        """Return the images with the lowest loss after `iterations` steps."""
        fit_module(self, range(iterations), self.images.device)
        require(
            self.lbfgs.loss.isfinite().all(),
            "the style transfer loss is not finite: check vgg.weights, alpha and beta",
        )
        return self.lbfgs.best.view(self.images.shape)


def apply_differentiable_ramp(lightness: Tensor, ramp: Tensor) -> Tensor:
    """Map (N, 1, H, W) to RGB by linear interpolation between the knots of the (256, 3) `ramp`."""
    knots, position = ramp[:: 255 // (RAMP_KNOT_COUNT - 1)], lightness[:, 0] * (RAMP_KNOT_COUNT - 1)
    index = position.detach().long().clamp(0, RAMP_KNOT_COUNT - 2)
    start, slope = F.embedding(index, knots), F.embedding(index, knots.diff(dim=0))
    return (start + (position - index)[..., None] * slope).movedim(-1, 1)


def transfer_style(
    contents: Sequence[np.ndarray],
    starts: Sequence[np.ndarray],
    style: Style,
    config: SandSettings,
    report: ProgressCallback,
) -> list[np.ndarray]:
    """Optimize each of `starts` toward its content in `style`. All are RGB or lightness maps, from 0 to 1."""
    device = choose_device(config.device)
    is_lightness = starts[0].ndim == 2
    recipe = {"lightbox": LIGHTBOX, "paper": PAPER, "plain": PLAIN}[config.method]
    vgg = load_vgg(
        config.vgg.architecture,
        config.vgg.weights or f"timm/{config.vgg.architecture}.tv_in1k",
        recipe,
        device,
    )
    iterations = config.iterations or recipe.iterations
    beta = recipe.beta if config.beta is None else config.beta
    scales = [0.5**level for level in reversed(range(len(iterations)))]
    total_work = len(starts) * sum(count * scale**2 for count, scale in zip(iterations, scales, strict=True))
    ramp = torch.from_numpy(style.ramp).to(device) / 255
    style_image = stack_images([style.image / np.float32(255)], device)
    # The style gets the photo's pixel count, so that its strokes keep their relative size.
    style_scale = (starts[0].shape[0] * starts[0].shape[1] / style_image[0, 0].numel()) ** 0.5

    def convert_to_rgb(x: Tensor) -> Tensor:
        return apply_differentiable_ramp(x, ramp) if is_lightness else x

    def optimize_images(content: Tensor, start: Tensor) -> Tensor:
        change = torch.zeros_like(start)
        for count, scale in zip(iterations, scales, strict=True):
            base = rescale_images(start, scale)
            loss = StyleLoss(
                vgg,
                recipe,
                convert_to_rgb(rescale_images(content, scale)),
                rescale_images(style_image, style_scale * scale),
                config.content_weight,
                beta,
            )
            fraction = len(start) * scale**2 / total_work
            initial = (base + F.interpolate(change, base.shape[2:], mode="bicubic")).clamp(0, 1)
            result = StyleTransfer(
                initial, _compose_functions(loss, convert_to_rgb), partial(report, fraction)
            ).run_iterations(count)
            change = result - base  # Only the change is upsampled, so thin strokes stay sharp.
        return F.interpolate(result, start.shape[2:], mode="area")

    # A batch keeps a GPU busy. On the CPU it gains nothing, and takes five times the memory.
    batch = len(starts) if device.type == "cuda" else 1
    pairs = zip(
        stack_images(contents, device).split(batch), stack_images(starts, device).split(batch), strict=True
    )
    results = (
        torch.cat([optimize_images(*pair) for pair in pairs]).permute(0, 2, 3, 1).contiguous().cpu().numpy()
    )
    return list(results[..., 0] if is_lightness else results)


def _compose_functions(
    outer: Callable[[Tensor], Tensor], inner: Callable[[Tensor], Tensor]
) -> Callable[[Tensor], Tensor]:
    return lambda x: outer(inner(x))


def stack_images(arrays: Sequence[np.ndarray], device: torch.device) -> Tensor:
    """Convert (H, W) or (H, W, C) arrays to one float32 (N, C, H, W) tensor."""
    stacked = np.stack([np.atleast_3d(array) for array in arrays]).astype(np.float32)
    return torch.from_numpy(stacked).to(device).permute(0, 3, 1, 2)


def rescale_images(images: Tensor, factor: float) -> Tensor:
    """Resize (N, C, H, W) images by `factor`, to no less than `MIN_INPUT_SIDE`."""
    size = [max(round(side * factor), MIN_INPUT_SIDE) for side in images.shape[2:]]
    return F.interpolate(images, size, mode="bilinear", antialias=True)
