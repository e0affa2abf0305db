"""Stopping on a signal, after the current step."""

import os
import signal
from typing import Any

import pytorch_lightning as pl

from painting2photo.io.signals import STOP_SIGNALS, set_signal_handlers


def list_preemption_signals() -> list[int]:
    """Return the signals that announce preemption or a time limit in this process's environment."""
    if "SUBMITIT_EXECUTOR" in os.environ:
        return [signal.SIGUSR2]
    return [signal.SIGUSR1] if "SLURM_JOB_ID" in os.environ else []


class GracefulStopCallback(pl.Callback):
    """Turns a stop signal into the module's `stop_requested`, so that the step ends and is saved.

    It replaces Lightning's handlers, which interrupt the step, exit with status 0 and can deadlock under DDP.
    Lightning restores the earlier handlers when `fit` ends.

    Attributes:
        signal_number: The signal received, or 0. A preemption signal takes precedence over the others,
            since submitit requeues a job only on that one.
    """

    def __init__(self) -> None:
        self.signal_number = 0

    def on_train_start(self, trainer: pl.Trainer, pl_module: Any) -> None:
        preemption_signals = list_preemption_signals()

        def request_stop(signal_number: int, _: object) -> None:
            pl_module.stop_requested = True
            if self.signal_number not in preemption_signals:
                self.signal_number = signal_number

        set_signal_handlers(dict.fromkeys([*STOP_SIGNALS, *preemption_signals], request_stop))
