"""Lightning's banners, tips and warnings are about how it is set up, which users here do not control."""

import logging
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

BANNER_LOGGERS = (
    "pytorch_lightning.utilities.rank_zero",
    "pytorch_lightning.accelerators.cuda",
    "lightning_fabric.utilities.rank_zero",
)


def silence_lightning() -> None:
    """For commands only: it affects the whole process. Call after importing Lightning, which sets levels."""
    for name in "pytorch_lightning", "lightning_fabric":
        logging.getLogger(name).setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric|torchmetrics")


@contextmanager
def suppress_lightning_banners() -> Iterator[None]:
    """Drop this thread's INFO records about Trainer setup. Warnings and other threads are unaffected."""
    thread_id = threading.get_ident()

    def should_emit(record: logging.LogRecord) -> bool:
        return record.levelno > logging.INFO or threading.get_ident() != thread_id

    loggers = [logging.getLogger(name) for name in BANNER_LOGGERS]
    for logger in loggers:
        logger.addFilter(should_emit)
    try:
        yield
    finally:
        for logger in loggers:
            logger.removeFilter(should_emit)
