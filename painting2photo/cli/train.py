"""The `train` command: one run, or one job of a sweep."""

import logging
import shlex
import signal
import sys
from functools import partial
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import OmegaConf

from painting2photo.cli.console import configure_logging, format_score_lines
from painting2photo.cli.joblib_signals import is_joblib_launcher, run_stoppable_job
from painting2photo.cli.resume import list_given_keys, load_stored_config
from painting2photo.cli.runner import pause_garbage_collection
from painting2photo.cli.sweeps import DISTRIBUTED_SWEEP_MESSAGE, require_same_job
from painting2photo.config.train import TrainConfig
from painting2photo.data.splits import Split, find_training_splits
from painting2photo.errors import require
from painting2photo.io.paths import MODEL_FILE_NAME
from painting2photo.io.signals import get_exit_status
from painting2photo.loggers.log_file import open_log_file
from painting2photo.storage.results import RunResults
from painting2photo.storage.run_directory import RunDirectory
from painting2photo.training.devices import is_main_process

SUBMITIT_SIGNAL_NAME = "SIGUSR2"  # By name, since Windows lacks this signal.

log = logging.getLogger(__name__)


def run_train_job(config: TrainConfig) -> float | None:
    """Train in Hydra's output directory. Return the value of `optimized_metric`, for Hydra's sweepers."""
    hydra_config: Any = HydraConfig.get()
    values: Any = OmegaConf.to_container(hydra_config)  # Unresolved, since a path may contain "${".
    config.output = Path(values["runtime"]["output_dir"])
    if hydra_config.mode == RunMode.MULTIRUN:
        job = partial(_run_sweep_job, config)
        return run_stoppable_job(job) if is_joblib_launcher(hydra_config.launcher) else job()
    is_resuming = config.resume is not None
    if is_resuming:
        keys = list_given_keys(config, values["overrides"]["task"], values["runtime"]["choices"])
        config = load_stored_config(config, keys)
    else:
        config.require_effective_settings()
    return _train_model(config, find_training_splits(config.dataset), is_resuming)


def _run_sweep_job(config: TrainConfig) -> float | None:
    require(not config.trainer.distributed, DISTRIBUTED_SWEEP_MESSAGE)
    run_directory = RunDirectory(config.output)
    splits = find_training_splits(config.dataset)
    is_resuming = run_directory.config_file.exists()
    if is_resuming:
        stored_config = load_stored_config(config, [])
        require_same_job(stored_config, config, splits)
        if run_directory.is_finished():
            print(f"Finished already: {config.output}")
            return _get_stored_metric(run_directory.load_results(), stored_config, config)
        stored_config.dataset = config.dataset  # The same images, perhaps in another directory.
        config = stored_config
    else:
        config.require_effective_settings()
    return _train_model(config, splits, is_resuming, sweep_name="/".join(config.output.parent.parts[-2:]))


def _get_stored_metric(results: RunResults, stored: TrainConfig, requested: TrainConfig) -> float | None:
    require(
        requested.optimized_metric in (None, stored.optimized_metric),
        f"optimized_metric={requested.optimized_metric} was {stored.optimized_metric} when "
        f"{requested.output} was trained: choose another output=",
    )
    return results.optimized_metric


def _train_model(
    config: TrainConfig, splits: tuple[Split, Split], is_resuming: bool, sweep_name: str | None = None
) -> float | None:
    configure_logging()
    with pause_garbage_collection():
        from painting2photo.training.pipeline import run_training

    results = run_training(config, resume=is_resuming, sweep_name=sweep_name, splits=splits)
    if not is_main_process(config.trainer):  # A non-zero status would make Lightning kill the main process.
        return None
    with open_log_file(RunDirectory(config.output).log_file):
        log.info(format_summary(results, config.output, is_sweep=sweep_name is not None))
    if not results.finished:
        if results.stop_signal and signal.Signals(results.stop_signal).name == SUBMITIT_SIGNAL_NAME:
            signal.raise_signal(results.stop_signal)  # The run is saved, so submitit may now requeue it.
        sys.exit(get_exit_status(results.stop_signal or signal.SIGTERM))
    return results.optimized_metric


def format_summary(results: RunResults, directory: Path, is_sweep: bool) -> str:
    """Return the last lines that `train` prints: the scores, and the command to run next."""
    quoted_directory = shlex.quote(str(directory))
    if not results.finished:
        if is_sweep:
            next_step = f"repeat the command with output={shlex.quote(str(directory.parent))}"
        else:
            next_step = f"python -m painting2photo.train resume={quoted_directory}"
        return f"Saved at step {results.steps}. Continue: {next_step}"
    hint = f"Use it: python -m painting2photo.translate input=IMAGE model={quoted_directory} output=out"
    outcome = f"Finished at step {results.steps}, after {results.seconds:.0f} s of training"
    if "kid" in results.translated:
        outcome += (
            f", with KID x 1000 of {results.translated['kid']:.1f} "
            f"(raw {results.raw['kid']:.1f}; not the standard FID network)"
        )
    return "\n".join([hint, *format_score_lines(results), f"{outcome}. Wrote {directory / MODEL_FILE_NAME}"])
