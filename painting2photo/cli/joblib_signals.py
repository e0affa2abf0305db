"""SIGINT and SIGTERM in a joblib sweep.

Joblib kills every worker as soon as one process is interrupted, before the jobs have saved. So no process is
interrupted: a signaled job saves and raises JobStoppedError, and queued jobs raise it without starting.
"""

import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from hydra.experimental.callback import Callback
from omegaconf import DictConfig

from painting2photo.io.signals import STOP_SIGNALS, get_exit_status, get_signal_handlers, set_signal_handlers

_received_signals: list[int] = []


class JobStoppedError(Exception):
    """A job has saved and stopped, or has not started."""


def is_joblib_launcher(launcher: Any) -> bool:
    """Return whether the composed `hydra.launcher` config is joblib's."""
    return "joblib" in launcher["_target_"]


class SignalForwardingCallback(Callback):
    """Forwards SIGTERM to a joblib sweep's workers. `exit_on_stopped_sweep` restores the handlers."""

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        # The terminal sends SIGINT to the workers too. Those without a job inherit SIG_IGN.
        if is_joblib_launcher(config.hydra.launcher):
            set_signal_handlers({signal.SIGINT: signal.SIG_IGN, signal.SIGTERM: _interrupt_workers})


@contextmanager
def exit_on_stopped_sweep() -> Iterator[None]:
    """Turn a JobStoppedError in the block into the exit status of the signal that caused it."""
    previous_handlers = get_signal_handlers()
    try:
        yield
    except JobStoppedError:
        sys.exit(get_exit_status(_received_signals[0] if _received_signals else signal.SIGINT))
    finally:
        set_signal_handlers(previous_handlers)
        _received_signals.clear()


def run_stoppable_job[T](job: Callable[[], T]) -> T:
    """Run `job` in a joblib worker, unless that worker has already received a stop signal."""
    try:
        if not _received_signals:
            set_signal_handlers(dict.fromkeys(STOP_SIGNALS, signal.default_int_handler))
            return job()
    except KeyboardInterrupt, SystemExit:
        _received_signals.append(signal.SIGINT)
    finally:
        set_signal_handlers(dict.fromkeys(STOP_SIGNALS, _record_signal))
    raise JobStoppedError


def _record_signal(signal_number: int, frame: object) -> None:
    _received_signals.append(signal_number)


def _interrupt_workers(signal_number: int, frame: object) -> None:
    _record_signal(signal_number, frame)
    for worker in multiprocessing.active_children():
        assert worker.pid
        os.kill(worker.pid, signal.SIGINT)
