"""One update of every network. The same code runs plain or tuned, on the CPU or the GPU."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from painting2photo.config.directions import DIRECTIONS
from painting2photo.config.model import ModelConfig
from painting2photo.data.batch import Batch, convert_crops
from painting2photo.features.backbone import PIXELS
from painting2photo.performance.compile import compile_function
from painting2photo.performance.cuda_graph import map_tensors
from painting2photo.performance.options import PerformanceOptions
from painting2photo.training.image_pool import ImagePool
from painting2photo.training.objective import DiscriminatorBatch, GANObjective
from painting2photo.training.optimizers import GANOptimizers
from painting2photo.training.schedule import compute_ema_decay

SHIFT_STREAM = 2
POOL_STREAM = 3


class StepInputs(NamedTuple):
    """All that differs between steps, as tensors of fixed shapes.

    Attributes:
        batch: The crops.
        shift: (2,) row and column offsets of the images that the backbone and the discriminators receive.
        pool_slots: By direction, the result of `ImagePool.draw_slots`.
        ema_decay: The moving average's decay, as a scalar.
    """

    batch: Batch
    shift: Tensor
    pool_slots: dict[str, Tensor]
    ema_decay: Tensor


def draw_step_inputs(
    batch: Batch, model: ModelConfig, pools: Mapping[str, ImagePool], seed: int, step: int, rank: int
) -> StepInputs:
    """Derive the step's random values from `seed`, `step` and `rank`, so checkpoints need no RNG state."""
    shift = np.random.default_rng((seed, SHIFT_STREAM, step)).integers(-model.shift, model.shift + 1, 2)
    rng = np.random.default_rng((seed, POOL_STREAM, step, rank))
    batch_size = len(batch.paintings.crops)
    pool_slots = {
        direction: torch.from_numpy(pool.draw_slots(rng, step * batch_size, batch_size))
        for direction, pool in pools.items()
    }
    return StepInputs(
        batch, torch.from_numpy(shift), pool_slots, torch.tensor(compute_ema_decay(model.ema, step))
    )


class TrainingStep:
    """Updates all networks from one `StepInputs`. It reads nothing back, so a CUDA graph can capture it.

    Args:
        objective: The networks and losses.
        pools: The image pool of each direction that has one.
        optimizers: The optimizers of `objective`.
        options: The speed techniques to use.
        backward: Runs the backward pass of a scalar loss.
    """

    def __init__(
        self,
        objective: GANObjective,
        pools: Mapping[str, ImagePool],
        optimizers: GANOptimizers,
        options: PerformanceOptions,
        backward: Callable[[Tensor], None],
    ) -> None:
        self.objective = objective
        self.pools = pools
        self.optimizers = optimizers
        self.options = options
        self.backward = backward
        self.compute_generator_losses = compile_function(objective.compute_generator_losses, options)
        self.compute_discriminator_losses = compile_function(objective.compute_discriminator_losses, options)
        self.loss_names: list[str] = []

    def __call__(self, inputs: StepInputs) -> Tensor:
        """Return the value of each loss in `self.loss_names`."""
        options, optimizers = self.options, self.optimizers
        inputs = map_tensors(lambda tensor: tensor.to(options.device, non_blocking=True), inputs)
        sources = {
            name: convert_crops(inputs.batch.get_source(name), options.memory_format) for name in DIRECTIONS
        }
        optimizers.generator.zero_grad()
        optimizers.discriminator.zero_grad()
        # One backward pass serves all networks, as DDP expects: the discriminators are frozen in the
        # generators' losses, and learn from detached samples.
        with options.autocast():
            optimizers.set_discriminators_trainable(False)
            generator_losses, batches = self.compute_generator_losses(sources, inputs.shift)
            optimizers.set_discriminators_trainable(True)
            self._exchange_with_pools(batches, inputs.pool_slots)
            losses = generator_losses | self.compute_discriminator_losses(batches)
        values = torch.stack(list(losses.values()))
        self.backward(values.sum())
        optimizers.update_generators()
        optimizers.update_discriminators()
        for _ in range(optimizers.config.critic_steps - 1):
            optimizers.discriminator.zero_grad()
            with options.autocast():
                critic_losses = self.compute_discriminator_losses(batches)
            self.backward(torch.stack(list(critic_losses.values())).sum())
            optimizers.update_discriminators()
        optimizers.update_averages(inputs.ema_decay)
        self.loss_names = list(losses)
        return values.detach()

    def _exchange_with_pools(
        self, batches: dict[str, DiscriminatorBatch], pool_slots: dict[str, Tensor]
    ) -> None:
        for direction, pool in self.pools.items():
            fakes = batches[direction].fakes
            images = pool(fakes[0].features[PIXELS], pool_slots[direction])
            images = images.contiguous(memory_format=self.options.memory_format)
            fakes[0] = fakes[0]._replace(
                features=self.objective.backbone(images, self.objective.discriminator_layers)
            )
