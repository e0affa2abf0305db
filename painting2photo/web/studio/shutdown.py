"""The temporary directory of the users' images, and its removal when a signal stops the studio."""

import os
import shutil
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tqdm import tqdm

from painting2photo.io.signals import STOP_SIGNALS, SignalHandler, get_exit_status, override_signal_handlers

REMOVAL_ATTEMPT_COUNT = 3


@contextmanager
def manage_temporary_directory(directory: Path) -> Iterator[None]:
    """Create `directory`, private to the user, and remove it after the block or on a stop signal.

    A signal ends the process at once: a thread inside a decoder, a network or a download cannot be
    interrupted, and its result is no longer needed. Enter this after uvicorn has installed its handlers.
    """

    def remove_directory_and_exit(signal_number: int, _: object) -> None:
        _remove_directory(directory)
        os._exit(get_exit_status(signal_number))

    tqdm.set_lock(threading.RLock())  # Its default holds a semaphore, which os._exit would leak.
    handlers: dict[int, SignalHandler] = dict.fromkeys(STOP_SIGNALS, remove_directory_and_exit)
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup ignores it.
        handlers[signal.SIGHUP] = remove_directory_and_exit
    with override_signal_handlers(handlers):
        directory.mkdir(mode=0o700)
        try:
            yield
        finally:
            _remove_directory(directory)


def _remove_directory(directory: Path) -> None:
    for _ in range(REMOVAL_ATTEMPT_COUNT):  # A job's thread may add a file during an attempt.
        shutil.rmtree(directory, ignore_errors=True)
