"""The loggers that a `LoggerConfig` describes."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from pytorch_lightning.utilities import rank_zero_only

from painting2photo.config.logger import LoggerConfig
from painting2photo.loggers.base import ImageGridLogger
from painting2photo.loggers.csv import ResumableCSVLogger
from painting2photo.loggers.tensorboard import TensorBoardImageLogger
from painting2photo.loggers.wandb import WandbImageLogger
from painting2photo.loggers.wandb_run import start_wandb


@contextmanager
def open_loggers(
    config: LoggerConfig,
    directory: Path,
    name: str,
    hyperparameters: dict[str, Any],
    step: int,
    group: str | None = None,
) -> Iterator[list[ImageGridLogger]]:
    """Yield the CSV logger, and the W&B or TensorBoard logger if `config` names one.

    Call it in a run's main process only.

    Args:
        config: The kind of logger and its settings.
        directory: The directory for metrics.csv and the other loggers' files.
        name: The W&B run's name.
        hyperparameters: The command's config, as plain values.
        step: The number of steps that the run has completed already.
        group: The W&B group.
    """
    with ExitStack() as stack:
        # Lightning takes the rank from SLURM_PROCID, even in a task that is a one-process run of its own.
        rank_holder: Any = rank_zero_only
        stack.callback(setattr, rank_holder, "rank", rank_holder.rank)
        rank_holder.rank = 0
        loggers: list[ImageGridLogger] = [ResumableCSVLogger(directory / "metrics.csv", step)]
        if config.kind == "tensorboard":
            loggers.append(TensorBoardImageLogger(directory, step))
            loggers[-1].log_hyperparams(hyperparameters)
        elif config.kind == "wandb":
            # The run must be finished on exit, or a sweep's next job would log into it.
            # Its own context manager would print each exception's traceback a second time.
            run = start_wandb(config, directory, name, hyperparameters, group)
            stack.push(lambda error_type, *_: run.finish(exit_code=0 if error_type is None else 1))
            loggers.append(WandbImageLogger(run, config.log_images))
        yield loggers
