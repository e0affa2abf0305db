"""The schema of conf/apply/fit_probe.yaml."""

from dataclasses import dataclass
from pathlib import Path

from painting2photo.errors import require

FIT_FUNCTIONS = {
    "regions": "painting2photo.regions.fitting:fit_region_probe",
    "subject": "painting2photo.sand.subject.fitting:fit_subject_probe",
    "medium": "painting2photo.analysis.search.medium_probe:fit_medium_probe",
    "genre": "painting2photo.analysis.probe_fitting:fit_genre_probe",
    "motif": "painting2photo.analysis.probe_fitting:fit_motif_probe",
    "bird": "painting2photo.analysis.probe_fitting:fit_bird_probe",
}
"""For each task, the function that maps a FitProbeConfig to a TokenProbe. It is imported on use."""


@dataclass
class FitProbeConfig:
    """The settings of the fit_probe command. Its YAML file holds the defaults and the help text."""

    task: str
    input: list[Path]
    output: Path
    backbone: str
    image_count: int | None
    seed: int
    overwrite: bool
    font: Path | None
    held_out: Path | None = None

    def __post_init__(self) -> None:
        require(self.task in FIT_FUNCTIONS, f"task={self.task} must be one of {', '.join(FIT_FUNCTIONS)}")
        require(
            self.image_count is None or self.image_count > 0,
            f"image_count={self.image_count} must be positive",
        )
        require(self.input, "input=[] must name at least one directory")
        for directory in self.input:
            require(directory.is_dir(), f"input={directory} is not a directory")
        require(self.output.suffix == ".safetensors", f"output={self.output} must end in .safetensors")
        require(self.overwrite or not self.output.exists(), f"{self.output} exists: add overwrite=true")
