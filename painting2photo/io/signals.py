"""Temporary signal handlers."""

import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from types import FrameType
from typing import Any

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
SIGNAL_EXIT_OFFSET = 128

type SignalHandler = Callable[[int, FrameType | None], Any] | int | None


def get_exit_status(signal_number: int) -> int:
    """Return the conventional exit status of a process that `signal_number` stopped."""
    return SIGNAL_EXIT_OFFSET + signal_number


def get_signal_handlers(signal_numbers: Iterable[int] = STOP_SIGNALS) -> dict[int, SignalHandler]:
    """Return the current handler of each signal. None stands for one that was not installed from Python."""
    return {number: signal.getsignal(number) for number in signal_numbers}


def set_signal_handlers(handlers: dict[int, SignalHandler]) -> None:
    """Install `handlers`, skipping None. Outside the main thread, which alone may do so, do nothing."""
    if threading.current_thread() is threading.main_thread():
        for number, handler in handlers.items():
            if handler is not None:
                signal.signal(number, handler)


@contextmanager
def override_signal_handlers(handlers: dict[int, SignalHandler]) -> Iterator[None]:
    """Install `handlers` for the duration of the block."""
    previous_handlers = get_signal_handlers(handlers)
    set_signal_handlers(handlers)
    try:
        yield
    finally:
        set_signal_handlers(previous_handlers)


def exit_on_sigterm() -> AbstractContextManager[None]:
    """Within the block, SIGTERM raises SystemExit with status 143, so that cleanup code runs."""
    return override_signal_handlers({signal.SIGTERM: lambda number, _: sys.exit(get_exit_status(number))})


@contextmanager
def propagate_keyboard_interrupt() -> Iterator[None]:
    """Raise the KeyboardInterrupt that the block converts to SystemExit, as Lightning's `fit` does."""
    try:
        yield
    except SystemExit as error:
        if isinstance(error.__context__, KeyboardInterrupt):
            raise error.__context__ from None
        raise
