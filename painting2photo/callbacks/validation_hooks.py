"""Lightning's validation hooks, for callbacks that monitor a metric."""

import logging
from collections.abc import Mapping
from typing import Any

import pytorch_lightning as pl
from pytorch_lightning.callbacks import EarlyStopping

from painting2photo.callbacks.evaluation import EvaluationCallback
from painting2photo.errors import require

TRAINING_METRIC_PREFIXES = ("loss/", "train/")
EVALUATION_METRIC_PREFIXES = ("raw/", "translated/")

log = logging.getLogger(__name__)


def get_monitored_metric(callback: pl.Callback) -> str:
    """Return the `monitor` attribute that Lightning's callbacks have, or an empty string."""
    return getattr(callback, "monitor", None) or ""


class ValidationHookCallback(pl.Callback):
    """Calls the validation hooks of `callbacks` whenever their metrics are new, and records an early stop.

    That is after each evaluation; or on each logging step, if the callback monitors a training metric or the
    run has no periodic evaluation. Lightning's validation loop is not used: it also runs when a signal stops
    the run and can run again on resuming, which would change EarlyStopping's count.

    Args:
        callbacks: The configured callbacks, by name. The Trainer must call them before this one.
        evaluation: The run's evaluation callback, if it has one.
        log_interval: The number of steps between logging steps.
    """

    def __init__(
        self, callbacks: Mapping[str, pl.Callback], evaluation: EvaluationCallback | None, log_interval: int
    ) -> None:
        self.callbacks = callbacks
        self.evaluation = evaluation
        self.log_interval = log_interval

    def on_load_checkpoint(
        self, trainer: pl.Trainer, pl_module: pl.LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        """EarlyStopping restores `patience` with its state, which would replace the configured value."""
        for callback in self.callbacks.values():
            if isinstance(callback, EarlyStopping) and callback.state_key in checkpoint["callbacks"]:
                checkpoint["callbacks"][callback.state_key]["patience"] = callback.patience

    def on_train_batch_end(self, trainer: pl.Trainer, pl_module: Any, *_: Any) -> None:
        was_stopping = pl_module.is_finished or pl_module.is_interrupted
        is_stop_requested = trainer.should_stop and not was_stopping
        trainer.should_stop = False  # Otherwise a signal in this step would hide a callback's decision.
        for name, callback in self.callbacks.items():
            if self._has_new_metrics(callback, trainer.global_step):
                self._call_validation_hooks(name, callback, trainer, pl_module)
        if (is_stop_requested or trainer.should_stop) and not pl_module.is_finished:
            pl_module.stop_early()
            if trainer.is_global_zero:
                reasons = (getattr(item, "stopping_reason_message", None) for item in self.callbacks.values())
                summary = f"A callback stopped the run early, at step {trainer.global_step}."
                log.info(" ".join([summary, *filter(None, reasons)]))
        trainer.should_stop = was_stopping or pl_module.is_finished

    def _has_new_metrics(self, callback: pl.Callback, step: int) -> bool:
        monitors_training = get_monitored_metric(callback).startswith(TRAINING_METRIC_PREFIXES)
        if self.evaluation and self.evaluation.interval and not monitors_training:
            return step == self.evaluation.evaluated_step
        return step % self.log_interval == 0

    def _call_validation_hooks(
        self, name: str, callback: pl.Callback, trainer: pl.Trainer, pl_module: pl.LightningModule
    ) -> None:
        callback.on_validation_start(trainer, pl_module)
        callback.on_validation_epoch_start(trainer, pl_module)
        callback.on_validation_epoch_end(trainer, pl_module)
        metric = get_monitored_metric(callback)
        require(
            not metric or metric in trainer.callback_metrics or not getattr(callback, "strict", True),
            f"callbacks.{name}.monitor={metric} is not one of {', '.join(trainer.callback_metrics)}",
        )
        callback.on_validation_end(trainer, pl_module)
