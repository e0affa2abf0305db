"""Errors that the user can correct. Commands print them as one line, with no traceback."""


class UserError(ValueError):
    """Invalid input, an invalid setting or a missing file. The message names the cause."""


def require(condition: object, message: str) -> None:
    """Raise UserError with `message` if `condition` is false."""
    if not condition:
        raise UserError(message)


def get_first_line(error: BaseException) -> str:
    """Return the first line of the message of `error`, or its class name if the message is empty."""
    lines = str(error).strip().splitlines()
    return lines[0] if lines else type(error).__name__
