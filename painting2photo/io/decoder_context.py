"""Decoder settings that hold only inside this package's reads, and only in the thread that is reading."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from PIL import Image

from painting2photo.errors import UserError, get_first_line

MAX_PIXELS = 1_000_000_000

_is_decoding = ContextVar("is_decoding", default=False)
_check_pillow_limit = Image._decompression_bomb_check


class UnsupportedImageError(Exception):
    """An image that cannot be converted correctly. The message states the cause, without the path."""


class _PixelLimitError(Exception):
    """An image of `MAX_PIXELS` pixels or more. The message is its size."""


def check_pixel_limit(size: tuple[int, int]) -> None:
    """Reject an image of `size` if it has `MAX_PIXELS` pixels or more."""
    if size[0] * size[1] >= MAX_PIXELS:
        raise _PixelLimitError(f"{size[0]}x{size[1]}")


def _check_applicable_limit(size: tuple[int, int], **options: Any) -> None:
    if _is_decoding.get():
        check_pixel_limit(size)
    else:
        _check_pillow_limit(size, **options)


def _is_host_record(record: logging.LogRecord) -> bool:
    return not _is_decoding.get()


@contextmanager
def convert_decoder_errors(source: object) -> Iterator[None]:
    """Apply `MAX_PIXELS`, drop decoder log records, and raise any failure as a `UserError` naming `source`.

    Pillow has only a process-wide pixel limit, which museum scans exceed. Changing it, even temporarily,
    would disable it in the host program's other threads. The hooks installed here read a context variable
    instead, and defer to the original behaviour everywhere else.
    """
    Image._decompression_bomb_check = _check_applicable_limit  # type: ignore[assignment]
    for logger_name in "tifffile", "imagecodecs":
        logging.getLogger(logger_name).addFilter(_is_host_record)
    token = _is_decoding.set(True)
    try:
        yield
    except UserError:
        raise
    except _PixelLimitError as error:
        raise UserError(f"{source} is {error}: the limit is one gigapixel") from error
    except Exception as error:  # Each decoder raises its own exception types for a damaged file.
        cause = getattr(error, "strerror", None) or get_first_line(error)
        raise UserError(f"cannot read {source}: {cause}") from error
    finally:
        _is_decoding.reset(token)
