"""The schema of conf/apply/studio.yaml."""

from dataclasses import dataclass, field
from pathlib import Path

from painting2photo.config.analyze import AnalysisSettings
from painting2photo.config.sand import SandSettings, Subject, Vgg
from painting2photo.config.search import SearchSettings
from painting2photo.errors import require

DEFAULT_RUNS_DIRECTORY = Path("outputs")
"""It need not exist, since the first training run creates it."""


@dataclass
class StudioConfig:
    """The settings of the studio command. Its YAML file holds the defaults and the help text."""

    runs: Path
    collection: Path | None
    port: int
    size: int
    vgg: Vgg
    subject: Subject
    device: str
    analysis: AnalysisSettings = field(default_factory=AnalysisSettings)
    search: SearchSettings = field(default_factory=SearchSettings)

    def __post_init__(self) -> None:
        require(
            self.runs == DEFAULT_RUNS_DIRECTORY or self.runs.is_dir(), f"runs={self.runs} is not a directory"
        )
        require(
            self.collection is None or self.collection.is_dir(),
            f"collection={self.collection} is not a directory",
        )
        self.create_sand_settings()  # Validates size.

    def create_sand_settings(self) -> SandSettings:
        """Return the sand settings on which the page's controls start."""
        return SandSettings(size=self.size, vgg=self.vgg, subject=self.subject, device=self.device)
