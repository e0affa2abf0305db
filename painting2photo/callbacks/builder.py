"""The callbacks that a `TrainConfig` describes."""

import logging
from collections.abc import Mapping
from typing import NamedTuple

import pytorch_lightning as pl
from pytorch_lightning.utilities.exceptions import MisconfigurationException

from painting2photo.callbacks.checkpoint import CheckpointCallback
from painting2photo.callbacks.evaluation import EvaluationCallback
from painting2photo.callbacks.graceful_stop import GracefulStopCallback
from painting2photo.callbacks.progress_bar import TrainingProgressBar
from painting2photo.callbacks.sample_logger import SAMPLE_COLUMN_COUNT, SampleLogger
from painting2photo.callbacks.validation_hooks import (
    EVALUATION_METRIC_PREFIXES,
    ValidationHookCallback,
    get_monitored_metric,
)
from painting2photo.config.directions import TO_PAINTING, TO_PHOTO
from painting2photo.config.train import TrainConfig
from painting2photo.data.builtin import ensure_builtin_dataset
from painting2photo.data.image_cache import ImageCache
from painting2photo.data.splits import Split
from painting2photo.errors import UserError, get_first_line, require
from painting2photo.evaluation.builder import build_evaluation_suite
from painting2photo.extensions import instantiate
from painting2photo.io.image_ops import sample_evenly
from painting2photo.storage.run_directory import RunDirectory

MIN_TEST_PAINTING_COUNT = 2

log = logging.getLogger(__name__)


class RunCallbacks(NamedTuple):
    """All callbacks of a run, in calling order, and the two whose state the run reads afterwards."""

    ordered: list[pl.Callback]
    graceful_stop: GracefulStopCallback
    evaluation: EvaluationCallback | None


def instantiate_callbacks(config: TrainConfig) -> dict[str, pl.Callback]:
    """Build the entries of `config.callbacks`. `dirpath` defaults to NAME in the run directory."""
    callbacks = {}
    for name, description in config.callbacks.items():
        if description is None:
            continue
        setting = f"callbacks.{name}"
        require(
            isinstance(description, Mapping), f"{setting}={description} must be {{_target_: ...}} or null"
        )
        try:
            callbacks[name] = instantiate(
                description, pl.Callback, setting, dirpath=str(config.output / name)
            )
        except MisconfigurationException as error:
            raise UserError(f"{setting}: {get_first_line(error)}") from error
    return callbacks


def build_callbacks(
    config: TrainConfig,
    splits: tuple[Split, Split],
    configured_callbacks: dict[str, pl.Callback],
    trainer: pl.Trainer,
    is_main_process: bool,
) -> RunCallbacks:
    """Combine `configured_callbacks` with the built-in ones. Only the main process evaluates and displays."""
    graceful_stop = GracefulStopCallback()
    checkpoint = CheckpointCallback(RunDirectory(config.output), config.checkpoint)
    evaluation = _build_evaluation_callback(
        config, splits, configured_callbacks, checkpoint, trainer, is_main_process
    )
    evaluations = [evaluation] if evaluation else []
    ordered: list[pl.Callback]
    if configured_callbacks:
        # The checkpoint comes last, to store the callbacks' state after this step's metrics.
        hooks = ValidationHookCallback(configured_callbacks, evaluation, config.trainer.log_every)
        ordered = [graceful_stop, *evaluations, *configured_callbacks.values(), hooks, checkpoint]
    else:
        ordered = [graceful_stop, checkpoint, *evaluations]
    if is_main_process:
        ordered.append(_build_sample_logger(config, splits))
        if config.trainer.progress_bar:
            ordered.append(TrainingProgressBar())
    return RunCallbacks(ordered, graceful_stop, evaluation)


def _build_sample_logger(config: TrainConfig, splits: tuple[Split, Split]) -> SampleLogger:
    sources = {
        direction: ImageCache(
            sample_evenly(split.test or split.train, SAMPLE_COLUMN_COUNT), config.dataset.scale
        )
        for direction, split in zip((TO_PHOTO, TO_PAINTING), splits, strict=True)
    }
    return SampleLogger(sources, config.output / "samples", config.trainer.sample_every)


def _build_evaluation_callback(
    config: TrainConfig,
    splits: tuple[Split, Split],
    configured_callbacks: dict[str, pl.Callback],
    checkpoint: CheckpointCallback,
    trainer: pl.Trainer,
    is_main_process: bool,
) -> EvaluationCallback | None:
    monitored_metrics = _select_evaluation_metrics(
        {
            f"callbacks.{name}.monitor": get_monitored_metric(item)
            for name, item in configured_callbacks.items()
        }
    )
    required_metrics = monitored_metrics | _select_evaluation_metrics(
        {"optimized_metric": config.optimized_metric or ""}
    )
    has_test_set = len(splits[0].test) >= MIN_TEST_PAINTING_COUNT
    for setting, metric in required_metrics.items():
        require(config.evaluator, f"{setting}={metric} needs an evaluator, such as evaluator=quality")
        require(has_test_set, f"{setting}={metric} needs two test paintings, not {len(splits[0].test)}")
    if config.evaluator is None:
        return None
    if not has_test_set:
        log.warning("No evaluation: it needs two test paintings.")
        return None
    interval = config.evaluator.every
    for setting, metric in monitored_metrics.items():
        interval = interval or config.checkpoint.every
        require(interval, f"{setting}={metric} needs a positive evaluator.every or checkpoint.every")
    suite = None
    if is_main_process:
        if monitored_metrics:
            log.info(f"Evaluating every {interval} steps.")
        if required_metrics and not config.dataset.holdout:
            log.warning("Selecting by the test set biases its scores: set dataset.holdout to avoid that.")
        root = config.dataset.root or ensure_builtin_dataset()
        device = trainer.strategy.root_device
        suite = build_evaluation_suite(config.evaluator, root, splits, config.dataset.scale, device)
    is_monitored = bool(configured_callbacks and interval)
    return EvaluationCallback(
        suite, RunDirectory(config.output).evaluation, interval, is_monitored, checkpoint
    )


def _select_evaluation_metrics(metrics: dict[str, str]) -> dict[str, str]:
    return {setting: name for setting, name in metrics.items() if name.startswith(EVALUATION_METRIC_PREFIXES)}
