"""The Lightning Trainer that a `TrainConfig` describes, on one machine or in a Slurm job."""

import os
from pathlib import Path

import pytorch_lightning as pl
import torch
from pytorch_lightning.callbacks import Checkpoint
from pytorch_lightning.plugins.environments import (
    ClusterEnvironment,
    LightningEnvironment,
    SLURMEnvironment,
    TorchElasticEnvironment,
)
from pytorch_lightning.strategies import DDPStrategy
from pytorch_lightning.utilities.exceptions import MisconfigurationException

from painting2photo.callbacks.checkpoint import SafeCheckpointIO
from painting2photo.config.train import TrainConfig
from painting2photo.config.trainer import ALL_DEVICES, TrainerConfig
from painting2photo.errors import UserError, get_first_line, require
from painting2photo.io.signals import (
    get_signal_handlers,
    override_signal_handlers,
    propagate_keyboard_interrupt,
)
from painting2photo.training.module import GANModule


def build_trainer(config: TrainConfig, callbacks: list[pl.Callback], gpu_index: int | None) -> pl.Trainer:
    """Return a Trainer without loggers.

    Args:
        config: The run's config.
        callbacks: The configured callbacks, which Lightning validates.
        gpu_index: The GPU to use, in place of `trainer.devices`.
    """
    arguments = {name: value for name, value in config.trainer.arguments.items() if value is not None}
    arguments.setdefault("benchmark", torch.cuda.is_available() and not arguments.get("deterministic"))
    arguments["strategy"] = _build_strategy(config)
    devices = "auto" if config.trainer.devices == ALL_DEVICES else config.trainer.devices
    try:
        trainer = pl.Trainer(
            accelerator=config.trainer.accelerator,
            devices=devices if gpu_index is None else [gpu_index],
            num_nodes=config.trainer.num_nodes,
            max_steps=config.trainer.max_steps or -1,
            max_epochs=-1,
            check_val_every_n_epoch=None,  # The run is one epoch, so callbacks must not wait for its end.
            log_every_n_steps=config.trainer.log_every,
            callbacks=list(callbacks),
            plugins=[SafeCheckpointIO(), *filter(None, [_build_cluster_environment(config.trainer)])],
            default_root_dir=config.output,
            logger=False,
            enable_checkpointing=any(isinstance(callback, Checkpoint) for callback in callbacks),
            enable_progress_bar=False,
            enable_model_summary=False,
            use_distributed_sampler=False,
            **arguments,
        )
    except MisconfigurationException as error:
        raise UserError(
            f"trainer.accelerator, trainer.devices, callbacks: {get_first_line(error)}"
        ) from error
    process_count = trainer.num_devices * trainer.num_nodes
    require(
        trainer.world_size == process_count,
        f"trainer.devices={trainer.num_devices} and trainer.num_nodes={trainer.num_nodes} need "
        f"{process_count} processes, but the launcher started {trainer.world_size}: "
        f"with Slurm, use --nodes={trainer.num_nodes} --ntasks-per-node={trainer.num_devices}",
    )
    if "profiler" in arguments:
        profiler = trainer.profiler  # type: ignore[attr-defined]
        profiler.dirpath = config.output
        profiler.filename = "profile"
    return trainer


def fit_module(trainer: pl.Trainer, module: GANModule, checkpoint: Path | None) -> None:
    """Train `module`, continuing from `checkpoint`. Ctrl-C before the first step raises KeyboardInterrupt."""
    with override_signal_handlers(get_signal_handlers()), propagate_keyboard_interrupt():
        trainer.fit(module, datamodule=module.data, ckpt_path=checkpoint, weights_only=True)


def _build_strategy(config: TrainConfig) -> DDPStrategy | str:
    if not config.trainer.distributed:
        return "auto"
    # A critic's extra steps leave the generators without gradients.
    has_unused_parameters = (
        config.optimizer.critic_steps > 1
        or config.trainer.arguments.get("strategy") == "ddp_find_unused_parameters_true"
    )
    # DDP would overwrite each rank's restored buffers in the first step after resuming, and in no other.
    return DDPStrategy(find_unused_parameters=has_unused_parameters, forward_sync_buffers=False)


def _build_cluster_environment(config: TrainerConfig) -> ClusterEnvironment | None:
    """Return the environment that describes this run's processes, or None to let Lightning detect it."""
    if not config.distributed:
        return LightningEnvironment()
    if TorchElasticEnvironment.detect() or "SLURM_NTASKS" not in os.environ:
        return None
    task_count = os.environ["SLURM_NTASKS"]
    is_interactive = SLURMEnvironment.job_name() in ("bash", "interactive")
    if task_count == "1" or is_interactive:  # Lightning starts the other processes itself.
        return LightningEnvironment()
    require(
        "SLURM_NTASKS_PER_NODE" in os.environ,
        f"the Slurm job has --ntasks={task_count}: use --ntasks-per-node with one task for each device, "
        "or a single task",
    )
    # Lightning's own requeueing writes a checkpoint that no run resumes from.
    return SLURMEnvironment(auto_requeue=False)
