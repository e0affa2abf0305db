"""The schema of conf/apply/report.yaml."""

from dataclasses import dataclass
from pathlib import Path

from painting2photo.errors import require


@dataclass
class ReportConfig:
    """The settings of `report`. The logger csv is the same as none, since results.csv is always written."""

    input: list[Path]
    output: Path
    overwrite: bool
    logger: str

    def __post_init__(self) -> None:
        require(self.logger in ("wandb", "csv", "none"), f"logger={self.logger} is not wandb or none")
        for directory in self.input:
            require(directory.is_dir(), f"input={directory} is not a directory")
