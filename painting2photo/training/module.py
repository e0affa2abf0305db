"""The LightningModule: it runs the training step, counts it, logs its losses and checkpoints its state."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

import pytorch_lightning as pl
import torch
from torch import Tensor, nn

from painting2photo.config.train import TrainConfig
from painting2photo.data.batch import Batch, convert_crops
from painting2photo.data.datamodule import UnpairedDataModule
from painting2photo.errors import require
from painting2photo.inference.model_file import SplitSettings, TrainedModel, save_model
from painting2photo.performance.cuda_graph import CUDAGraphRunner
from painting2photo.performance.kernels import apply_tuned_kernels
from painting2photo.performance.options import PerformanceOptions
from painting2photo.performance.winograd import apply_winograd
from painting2photo.storage.migrations import CHECKPOINT_FORMAT, CHECKPOINT_KEY, migrate_checkpoint
from painting2photo.training.image_pool import ImagePool
from painting2photo.training.objective import GANObjective
from painting2photo.training.optimizers import GANOptimizers, get_optimizer_arguments
from painting2photo.training.schedule import LearningRateSchedule
from painting2photo.training.step import StepInputs, TrainingStep, draw_step_inputs

FROZEN_PREFIX = "objective.backbone."
"""State-dict keys that checkpoints leave out."""


class GANModule(pl.LightningModule):
    """Trains the networks that `config` describes. A step is one batch.

    Args:
        config: The run's config.
        data: The training data.
        schedule: The learning rate schedule.
        options: The speed techniques to use.

    Attributes:
        pair_count: Image pairs seen, over all ranks and all resumptions.
        elapsed_seconds: Training time over all resumptions, without evaluation. All ranks agree on it.
        compile_seconds: The duration of this process's first step, if it compiled. It is not training time.
        stop_requested: Set it to save and stop after the current step.
        is_interrupted: Whether any rank has set `stop_requested`. All ranks agree on it.
        stopped_early: Whether a callback has ended the run, which then counts as finished.
        losses: The weighted losses of the last log row.
    """

    def __init__(
        self,
        config: TrainConfig,
        data: UnpairedDataModule,
        schedule: LearningRateSchedule,
        options: PerformanceOptions,
    ) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.config = config
        self.data = data
        self.schedule = schedule
        self.options = options
        self.objective = GANObjective(config.model, config.loss, len(data.genre_names), options.batch_calls)
        if options.kernels:
            apply_tuned_kernels(self.objective)
        if options.winograd:
            apply_winograd(self.objective)
        self.objective.to(memory_format=options.memory_format)  # type: ignore[call-overload]
        pooled_directions = self.objective.directions if config.model.pool else {}
        self.pools = {name: ImagePool(config.model.pool, config.dataset.size) for name in pooled_directions}
        self.pool_modules = nn.ModuleDict(self.pools)  # Lightning moves submodules to the device.
        self.pair_count = 0
        self.elapsed_seconds = 0.0
        self.compile_seconds = 0.0
        self.stop_requested = False
        self.is_interrupted = False
        self.stopped_early = False
        self.losses: dict[str, float] = {}
        self.loss_totals: Tensor | float = 0.0
        self.last_log_step = 0
        self.last_log_seconds = 0.0
        self.restored_buffers: dict[str, Tensor] = {}

    def get_trained_model(self) -> TrainedModel:
        """Return the moving averages, which translate better than the latest weights."""
        model, dataset = self.config.model, self.config.dataset
        generators = {name: networks.average for name, networks in self.objective.directions.items()}
        split = SplitSettings(dataset.test_share, dataset.holdout)
        return TrainedModel(generators, model.generator, dataset.scale, split, model.reverse_generator)

    def save_model(self, path: Path) -> None:
        """Write the moving averages as a model file."""
        save_model(self.get_trained_model(), path)

    def load_generators(self, model: TrainedModel) -> None:
        """Start each generator that `model` has, and its average, from those weights."""
        for direction in model.generators.keys() & self.objective.directions.keys():
            networks = self.objective.directions[direction]
            for generator in networks.generator, networks.average:
                generator.load_state_dict(model.generators[direction].state_dict())

    @property
    def is_finished(self) -> bool:
        """Whether the schedule, `trainer.max_steps` or a callback has ended the run."""
        progress = self.schedule.compute_progress(self.pair_count, self.elapsed_seconds)
        return self.stopped_early or progress >= 1 or 0 < self.trainer.max_steps <= self.global_step

    @property
    def pairs_per_step(self) -> int:
        return self.config.dataset.batch_size * self.trainer.world_size

    def get_tuning_flags(self) -> dict[str, bool]:
        """Return the speed techniques in use. A step that cannot be captured runs without the CUDA graph."""
        runner = getattr(self, "run_step", None)
        has_fallback = isinstance(runner, CUDAGraphRunner) and not runner.is_capturable
        return self.options.get_flags() | ({"cuda_graph": False} if has_fallback else {})

    def stop_early(self) -> None:
        """Finish the run at the current step. Call it on every rank."""
        self.stopped_early = True
        if self.last_log_step < self.global_step:
            self._log_losses()

    @contextmanager
    def pause_training_clock(self) -> Iterator[None]:
        """Exclude the block's duration from `elapsed_seconds`, and so from the speed and the time limit."""
        if self.device.type == "cuda":
            torch.cuda.synchronize(self.device)  # Queued steps are training time.
        pause_time = time.monotonic()
        try:
            yield
        finally:
            self.start_time += time.monotonic() - pause_time

    def update_callback_metrics(self, metrics: Mapping[str, float]) -> None:
        """Make `metrics` available to callbacks, without the per-call overhead of `self.log`."""
        tensors = torch.tensor(list(metrics.values()), dtype=torch.float64)
        self.trainer.callback_metrics.update(zip(metrics, tensors, strict=True))

    def configure_optimizers(self) -> list[torch.optim.Optimizer]:
        self.gan_optimizers = GANOptimizers(self.objective, self.config.optimizer, self.options)
        # Lightning counts optimizer steps and cannot see into a CUDA graph, so this one counts batches.
        step_counter = torch.optim.SGD([nn.Parameter(torch.zeros(1))], lr=0)
        return [self.gan_optimizers.generator, self.gan_optimizers.discriminator, step_counter]

    def on_train_start(self) -> None:
        self.trainer.should_stop = self.is_finished
        self.gan_optimizers.align_state_layouts()
        for name, by_rank in self.restored_buffers.items():  # DDP has copied those of rank 0.
            self.get_buffer(name).copy_(by_rank[self.global_rank % len(by_rank)])
        self.restored_buffers = {}
        self.step = TrainingStep(
            self.objective, self.pools, self.gan_optimizers, self.options, self.manual_backward
        )
        self.run_step: Callable[[StepInputs], Tensor] = self.step
        if self.options.cuda_graph:
            self.run_step = CUDAGraphRunner(self.step, self.device, self.objective)
        self.step_counter = cast(list[Any], self.optimizers())[-1]
        is_cuda = self.device.type == "cuda"
        self.device_rng = (
            torch.cuda.default_generators[self.device.index] if is_cuda else torch.default_generator
        )
        self.start_time = time.monotonic() - self.elapsed_seconds

    def training_step(self, batch: Batch) -> None:
        step, rank, seed = self.global_step, self.global_rank, self.config.seed
        inputs = draw_step_inputs(batch, self.config.model, self.pools, seed, step, rank)
        self.device_rng.manual_seed(hash((seed, step, rank)) % 2**63)
        self.learning_rate = self.schedule.compute_learning_rate(step, self.pair_count, self.elapsed_seconds)
        self.gan_optimizers.set_learning_rate(self.learning_rate)
        self.loss_totals = self.loss_totals + self.run_step(inputs)
        if self.options.compile and not self.compile_seconds:
            self.compile_seconds = time.monotonic() - self.start_time - self.elapsed_seconds
            self.start_time += self.compile_seconds
        self.step_counter.step()
        self.pair_count += self.pairs_per_step
        self._synchronize_time_and_stop()
        if self.global_step % self.config.trainer.log_every == 0 or self.trainer.should_stop:
            self._log_losses()

    def _synchronize_time_and_stop(self) -> None:
        self.elapsed_seconds = time.monotonic() - self.start_time
        is_interrupted = self.stop_requested
        if self.trainer.world_size > 1:
            values = torch.tensor([self.elapsed_seconds, is_interrupted], device=self.device)
            self.elapsed_seconds, is_interrupted = self.trainer.strategy.reduce(
                values, reduce_op="max"
            ).tolist()
        self.is_interrupted = bool(is_interrupted)
        self.trainer.should_stop = self.trainer.should_stop or self.is_interrupted or self.is_finished

    def _log_losses(self) -> None:
        """Write to the loggers directly: `self.log` would take a large part of a tuned step's time."""
        step_count = self.global_step - self.last_log_step
        means = self.trainer.strategy.reduce(self.loss_totals / step_count)
        self._require_finite([means])
        self.losses = dict(zip(self.step.loss_names, means.tolist(), strict=True))
        seconds = time.monotonic() - self.start_time  # After the read-back, when the device has caught up.
        metrics = {f"loss/{name}": value for name, value in self.losses.items()}
        metrics["train/pairs_per_second"] = (
            step_count * self.pairs_per_step / (seconds - self.last_log_seconds)
        )
        metrics["train/learning_rate"] = self.learning_rate
        metrics["train/seconds"] = seconds
        self.update_callback_metrics(metrics)
        for logger in self.loggers:
            logger.log_metrics(metrics, self.global_step)
        self.loss_totals = 0.0
        self.last_log_step = self.global_step
        self.last_log_seconds = seconds

    def _require_finite(self, tensors: list[Tensor]) -> None:
        require(
            all(tensor.isfinite().all() for tensor in tensors),
            f"training diverged (NaN or infinity) by step {self.global_step}; earlier checkpoints are "
            "untouched. Try a lower optimizer.lr, or trainer.tuning.bf16=false",
        )

    @torch.no_grad()
    def _compute_test_outputs(self) -> list[Tensor]:
        """Translate one crop in each direction: weights can be finite and still overflow a forward pass."""
        batch = self.data.load_batch(0)
        outputs = []
        for direction, generator in self.get_trained_model().generators.items():
            images = convert_crops(
                batch.get_source(direction)._replace(ageing=None), torch.contiguous_format
            ).images
            outputs.append(generator(images[:1].to(self.device)))
        return outputs

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        state_dict = {
            key: value for key, value in self.state_dict().items() if not key.startswith(FROZEN_PREFIX)
        }
        optimizer_values = [
            value
            for optimizer in (self.gan_optimizers.generator, self.gan_optimizers.discriminator)
            for state in optimizer.state.values()
            for value in state.values()
        ]
        self._require_finite(
            [value for value in (*state_dict.values(), *optimizer_values) if torch.is_tensor(value)]
        )
        self._require_finite([torch.as_tensor(self.loss_totals), *self._compute_test_outputs()])
        pools = {name: cast(Tensor, self.all_gather(pool.images)) for name, pool in self.pools.items()}
        checkpoint["state_dict"] = state_dict
        checkpoint[CHECKPOINT_KEY] = {
            "format": CHECKPOINT_FORMAT,
            "pools": {name: images.view(-1, *images.shape[-4:]) for name, images in pools.items()},
            "pairs": self.pair_count,
            "files": [len(loader.sampler.cache) for loader in (self.data.paintings, self.data.photos)],
            "elapsed": self.elapsed_seconds,
            "totals": self.trainer.strategy.reduce(
                torch.as_tensor(self.loss_totals, device=self.device).clone()
            ),
            "logged_at": (self.last_log_step, self.last_log_seconds),
            "losses": self.losses,
            "stopped_by_callbacks": self.config.callbacks if self.stopped_early else None,
            "buffers_by_rank": self._gather_buffers(state_dict),
        }

    def _gather_buffers(self, state_dict: dict[str, Any]) -> dict[str, Tensor]:
        """Return the buffers of `state_dict` that differ between ranks, each as (world_size, *shape)."""
        if self.trainer.world_size == 1:
            return {}
        buffers = {name: buffer for name, buffer in self.named_buffers() if name in state_dict}
        gathered = cast(dict[str, Tensor], self.all_gather(buffers))
        return {name: by_rank for name, by_rank in gathered.items() if (by_rank != by_rank[0]).any()}

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        migrate_checkpoint(checkpoint)
        state = checkpoint[CHECKPOINT_KEY]
        frozen_state = {
            key: value for key, value in self.state_dict().items() if key.startswith(FROZEN_PREFIX)
        }
        checkpoint["state_dict"] |= frozen_state
        pools = {f"pool_modules.{name}.images": state["pools"][name] for name in self.pools}
        self.restored_buffers = state.get("buffers_by_rank", {}) | pools
        # An early stop is final, unless the run resumes with other callbacks.
        self.stopped_early = state.get("stopped_by_callbacks") == self.config.callbacks
        # The device or the tuning may have changed.
        for optimizer_state in checkpoint["optimizer_states"][:-1]:
            optimizer_state["param_groups"][0] |= get_optimizer_arguments(self.config.optimizer, self.options)
        self.pair_count = state["pairs"]
        self.elapsed_seconds = state["elapsed"]
        self.last_log_step, self.last_log_seconds = state["logged_at"]
        self.losses = state["losses"]
        self.loss_totals = torch.as_tensor(state["totals"], device=self.options.device)
