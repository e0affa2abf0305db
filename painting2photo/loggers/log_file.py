"""A run's text log."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

LOG_FORMAT = "%(asctime)s %(levelname)s %(message)s"


@contextmanager
def open_log_file(path: Path) -> Iterator[None]:
    """Append the records of `logging` to `path` for the duration of the block. Levels are left unchanged."""
    handler = logging.FileHandler(path, encoding="utf-8")
    handler.setFormatter(logging.Formatter(LOG_FORMAT))
    logging.root.addHandler(handler)
    try:
        yield
    finally:
        logging.root.removeHandler(handler)
        handler.close()
