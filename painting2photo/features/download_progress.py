"""Progress of weight downloads, for a caller that has no terminal."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

type DownloadListener = Callable[[str, int, int], None]
"""Called with the model's name, the bytes received and the total bytes, possibly from another thread."""

download_listener: ContextVar[DownloadListener | None] = ContextVar("download_listener", default=None)


def create_progress_bar_class(source: str) -> Any:
    """Return a `tqdm_class` for the hub client that also calls the current listener, or None without one."""
    listener = download_listener.get()
    if listener is None:
        return None
    from huggingface_hub.utils import tqdm

    max_received_bytes = 0  # Over the two bars of a Xet download.

    class ReportingProgressBar(tqdm):
        received_bytes = 0  # A disabled bar does not count.

        def update(self, n: float | None = 1) -> bool | None:
            nonlocal max_received_bytes
            self.received_bytes += int(n or 0)
            max_received_bytes = max(max_received_bytes, self.received_bytes)
            if listener and self.total:
                total_bytes = int(self.total)
                listener(source, min(max_received_bytes, total_bytes), total_bytes)
            return super().update(n or 0)

    return ReportingProgressBar
