"""A result keeps its input's print size."""

from PIL import Image


def copy_resolution(source: Image.Image, result: Image.Image) -> Image.Image:
    """Give `result` the print size of `source`, unless it has a resolution of its own. Return `result`."""
    if "dpi" in source.info:
        ratio = max(result.size) / max(source.size)
        result.info.setdefault("dpi", tuple(float(dpi) * ratio for dpi in source.info["dpi"]))
    return result
