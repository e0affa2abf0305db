"""Evaluation of the model during and after training."""

from pathlib import Path
from typing import Any

import pytorch_lightning as pl

from painting2photo.callbacks.checkpoint import CheckpointCallback
from painting2photo.evaluation.suite import EvaluationScores, EvaluationSuite, run_evaluators
from painting2photo.inference.translator import Translator


class EvaluationCallback(pl.Callback):
    """Scores the module's moving average every `interval` steps, and updates `callback_metrics`.

    Rank 0 scores every painting, so the metrics do not depend on the number of processes.

    Args:
        suite: The evaluators and the test paintings; None on the other ranks.
        directory: The directory for the evaluators' image grids.
        interval: The number of steps between evaluations; 0 scores only when `evaluate_model` is called.
        is_monitored: Whether other callbacks read the metrics. If so, the last step is scored before
            training ends.
        checkpoint: Saves the run if a periodic evaluation fails.

    Attributes:
        error: On rank 0, the exception of a failed periodic evaluation. All ranks save that step and stop,
            and the caller of `fit` must raise it.
    """

    def __init__(
        self,
        suite: EvaluationSuite | None,
        directory: Path,
        interval: int,
        is_monitored: bool,
        checkpoint: CheckpointCallback,
    ) -> None:
        self.suite = suite
        self.directory = directory
        self.interval = interval
        self.is_monitored = is_monitored
        self.checkpoint = checkpoint
        self.error: Exception | None = None
        self.evaluated_step = -1
        self.scores = EvaluationScores()

    def on_train_batch_end(self, trainer: pl.Trainer, pl_module: Any, *_: Any) -> None:
        is_periodic = self.interval and trainer.global_step % self.interval == 0
        if not (is_periodic or (self.is_monitored and pl_module.is_finished)):
            return
        with pl_module.pause_training_clock():
            try:
                self.evaluate_model(trainer, pl_module)
            except Exception as error:  # A user's evaluator can raise any exception.
                self.error = error
            # The other ranks wait here, so their clocks pause for as long as that of rank 0.
            metrics = trainer.strategy.broadcast(None if self.error else self.scores.metrics)
        if metrics is None:
            self.evaluated_step = -1  # On every rank, so that none calls the validation hooks.
            pl_module.is_interrupted = trainer.should_stop = True
            self.checkpoint.save_checkpoint(trainer, pl_module)
        else:
            pl_module.update_callback_metrics(metrics)

    def evaluate_model(self, trainer: pl.Trainer, pl_module: Any) -> None:
        """Set `scores` to those of the current step."""
        step = trainer.global_step
        if self.suite and step != self.evaluated_step:
            translator = Translator(pl_module.get_trained_model(), device=trainer.strategy.root_device)
            translations = self.suite.translate_paintings(translator)
            self.scores = run_evaluators(self.suite, translations, self.directory, pl_module.loggers, step)
            pl_module.update_callback_metrics(self.scores.metrics)
        self.evaluated_step = step
