"""Validation of the `rect` setting: [x, y, width, height] in pixels of the upright image."""

from collections.abc import Sequence

from painting2photo.errors import require


def validate_rect(rect: Sequence[int]) -> None:
    """Raise UserError unless `rect` has four values and a positive size."""
    require(len(rect) == 4, f"{_format_rect(rect)}: expected [x,y,width,height]")
    require(rect[2] > 0 and rect[3] > 0, f"{_format_rect(rect)} is empty")


def clip_rect(rect: Sequence[int], size: tuple[int, int]) -> tuple[int, int, int, int]:
    """Return the (left, top, right, bottom) of the part of `rect` that lies in an image of `size`."""
    validate_rect(rect)
    x, y, width, height = map(round, rect)
    left, top, right, bottom = max(x, 0), max(y, 0), min(x + width, size[0]), min(y + height, size[1])
    require(left < right and top < bottom, f"{_format_rect(rect)} lies outside the {size[0]}x{size[1]} image")
    return left, top, right, bottom


def _format_rect(rect: Sequence[int]) -> str:
    return f"rect=[{','.join(map(str, rect))}]"
