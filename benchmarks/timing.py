"""Shared benchmark utilities: timing a process or a function, and running a server."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


class Cost(NamedTuple):
    """The wall time and the peak resident memory of a process."""

    seconds: float
    gigabytes: float


def time_python(*arguments: object, repeats: int = 1) -> Cost:
    """Return the median time and the peak memory of a Python process, start-up included."""
    durations, peak_bytes = [], 0
    for _ in range(repeats):
        with tempfile.TemporaryFile() as output:
            start = time.perf_counter()
            process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=output, stderr=output)
            _, status, usage = os.wait4(process.pid, 0)
            durations.append(time.perf_counter() - start)
            output.seek(0)
            if status:
                sys.exit(output.read().decode())
        peak_bytes = max(peak_bytes, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
    return Cost(statistics.median(durations), peak_bytes / 1e9)


def time_command(name: str, *arguments: object, repeats: int = 1) -> Cost:
    """Time a painting2photo command. A repeated batch command needs overwrite=true to redo its work."""
    return time_python("-m", f"painting2photo.{name}", *arguments, repeats=repeats)


@contextmanager
def run_server(name: str, *arguments: str) -> Iterator[tuple[subprocess.Popen, int]]:
    """Run a server command on loopback. Yields its process and port, and terminates it on exit."""
    with subprocess.Popen(
        [sys.executable, "-m", f"painting2photo.{name}", *arguments], stdout=subprocess.PIPE
    ) as process:
        try:
            url = process.stdout.readline().split()[1]
            yield process, int(url.rpartition(b":")[2])
        finally:
            process.terminate()


def time_function(function: Callable[[], object], repeats: int = 5) -> float:
    """Return the median duration in seconds, after one warm-up call."""
    durations = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        function()
        durations.append(time.perf_counter() - start)
    return statistics.median(durations[1:])
