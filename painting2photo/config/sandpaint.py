"""The schema of conf/apply/sandpaint.yaml, which also gives it its defaults."""

from dataclasses import dataclass
from pathlib import Path

from omegaconf import MISSING

from painting2photo.config.sand import AnimationSettings, SandSettings
from painting2photo.errors import require

ANIMATION_FORMATS = {
    "mp4": "mp4",
    **dict.fromkeys(["gif", "true", "yes", "y", "on", "1"], "gif"),
    **dict.fromkeys(["false", "no", "n", "off", "0"]),
}
"""The file type for each value of `animate`, which also accepts OmegaConf's spellings of a boolean."""


@dataclass
class SandpaintConfig(SandSettings, AnimationSettings):
    """The settings of the `sandpaint` command."""

    input: Path = MISSING
    output: Path = Path("out")
    rect: list[int] | None = None
    mask: Path | None = None
    steps: bool = False
    animate: str = "false"
    format: str | None = None
    overwrite: bool = False
    logger: str = "none"

    def __post_init__(self) -> None:
        SandSettings.__post_init__(self)
        AnimationSettings.__post_init__(self)
        require(
            self.animate.lower() in ANIMATION_FORMATS, f"animate={self.animate}: expected mp4, true or false"
        )
        require(
            self.duration is None or self.animation_format,
            f"duration={self.duration} needs animate=mp4 or animate=true",
        )
        for name in "fps", "video_size":
            value = getattr(self, name)
            require(value is None or self.animation_format == "mp4", f"{name}={value} needs animate=mp4")
        require(self.rect is None or self.mask is None, "give rect= or mask=, not both")
        require(
            self.logger in ("none", "csv", "wandb", "tensorboard"),
            f"logger={self.logger}: expected none, csv, wandb or tensorboard",
        )

    @property
    def animation_format(self) -> str | None:
        return ANIMATION_FORMATS[self.animate.lower()]
