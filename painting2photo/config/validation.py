"""Conversion of untyped config values to a schema dataclass."""

import re
from typing import Any, cast

from omegaconf import OmegaConf


def escape_interpolation(text: str) -> str:
    """Escape `text` so that OmegaConf does not read it as an interpolation."""
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", text)


def validate_config[T](schema: type[T], *layers: Any) -> T:
    """Merge `layers` into an instance of `schema`, whose `__post_init__` methods check the values."""
    return cast(T, OmegaConf.to_object(OmegaConf.merge(OmegaConf.structured(schema), *layers)))
