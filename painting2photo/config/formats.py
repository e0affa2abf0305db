"""The version check that every stored format shares."""

from painting2photo.errors import UserError


def require_supported_format(stored_format: object, latest_format: int, source: object) -> None:
    """Raise UserError unless `stored_format` is an integer from 1 to `latest_format`.

    `source` is the path or description of what was read, for the error message. UserError is a ValueError,
    so call this outside any `except ValueError` that reports a damaged file.
    """
    if not isinstance(stored_format, int) or stored_format < 1:
        raise UserError(f"{source} is damaged: its format is {stored_format!r}, not a positive integer")
    if stored_format > latest_format:
        raise UserError(f"{source} is from a newer release (format {stored_format}): upgrade painting2photo")
