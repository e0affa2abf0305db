"""The schema of the `model` settings. conf/model/ gives their values and explains each."""

from dataclasses import dataclass
from typing import Any

from painting2photo.errors import require

PART_MODES = ("none", "subjects", "scenery")
MAX_SHIFT_PIXELS = 16
HEAD_GROUP_SIZE = 16
"""Channels in each group of a discriminator head's group norm."""


@dataclass
class BackboneConfig:
    """A frozen network: its architecture name, and a Hugging Face name or a file for its weights."""

    name: str
    weights: str


@dataclass
class ModelConfig:
    """The networks of a run.

    `generator` and `reverse_generator` hold a registered `kind` and its arguments. `discriminator`,
    `extra_backbone` and `input_transform` hold a `_target_` class and its arguments; without `_target_`, the
    discriminator is the built-in one.
    """

    two_way: bool
    generator: dict[str, Any]
    discriminator: dict[str, Any]
    backbone: BackboneConfig
    pool: int
    shift: int
    ema: float
    parts: str = "none"
    parts_network: BackboneConfig | None = None
    reverse_generator: dict[str, Any] | None = None
    extra_backbone: dict[str, Any] | None = None
    input_transform: dict[str, Any] | None = None

    def __post_init__(self) -> None:
        require(self.parts in PART_MODES, f"model.parts={self.parts} is not one of {', '.join(PART_MODES)}")
        require(
            self.parts == "none" or (self.parts_network and not self.pool),
            f"model.parts={self.parts} needs model=fast, and model.pool=0",
        )
        require(self.pool >= 0, f"model.pool must not be negative, not {self.pool}")
        require(
            0 <= self.shift <= MAX_SHIFT_PIXELS,
            f"model.shift must be from 0 to {MAX_SHIFT_PIXELS}, not {self.shift}",
        )
        require(0 <= self.ema < 1, f"model.ema must be at least 0 and below 1, not {self.ema}")
        require(
            self.two_way or not self.reverse_generator, "model.reverse_generator needs model.two_way=true"
        )
        layers = self.discriminator.get("layers")
        require(isinstance(layers, list), f"model.discriminator.layers must be a list, not {layers}")
        if not self.discriminator.get("_target_"):
            _validate_builtin_discriminator(self.discriminator)


def _validate_builtin_discriminator(description: dict[str, Any]) -> None:
    width, patch_weight, head_width = (
        description.get(key) for key in ("width", "patch_weight", "head_width")
    )
    require(
        isinstance(width, int) and width > 0,
        f"model.discriminator.width must be a positive integer, not {width}",
    )
    require(
        isinstance(patch_weight, int | float) and patch_weight >= 0,
        f"model.discriminator.patch_weight must be a number from 0 up, not {patch_weight}",
    )
    require(patch_weight or description["layers"], "model.discriminator needs a patch_weight or layers")
    require(
        isinstance(head_width, int) and head_width > 0 and head_width % HEAD_GROUP_SIZE == 0,
        f"model.discriminator.head_width must be a positive multiple of {HEAD_GROUP_SIZE}, not {head_width}",
    )
