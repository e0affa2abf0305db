"""The schema of conf/apply/translate.yaml."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class TranslateConfig:
    """The settings of the translate command. Its YAML file holds the defaults and the help text."""

    input: Path
    model: str
    output: Path
    direction: str
    scale: int | None
    strength: float
    compare: bool
    format: str | None
    overwrite: bool
    device: str
    plugins: list[str] = field(default_factory=list)
    regions: bool | None = None
    crop: bool = False
    rect: list[int] | None = None
    region_probe: Path | None = None
    region_backbone: Path | None = None
