"""The settings of an `Analyzer`, and the schema of conf/apply/analyze.yaml."""

from dataclasses import dataclass, field
from pathlib import Path

from painting2photo.errors import require

RAW = "raw"
TRANSLATED = "translated"
VIEWS = {RAW: [RAW], TRANSLATED: [TRANSLATED], "both": [RAW, TRANSLATED]}
"""For each value of `view`, the images that the photo models receive."""


@dataclass(kw_only=True)
class AnalysisSettings:
    """How scans are analyzed. Invalid values raise ValueError.

    Attributes:
        model: The translation model, as in translate.
        view: What the detector and the motif classifier receive: "raw", "translated" or "both".
        detector: A Hugging Face object detector with a class "bird", or a segmentation probe from finetune.
        classifier: The motif classifier: a Hugging Face or timm name, or a probe from finetune or fit_probe.
            None means the shipped probe.
        tiles: Whether a large scan is also searched in magnified tiles, for small birds.
        backbone: The DINOv2 weights of the probes: a Hugging Face name or a file. None means those that the
            genre probe names.
        genre_probe: A file from `fit_probe task=genre`. None means the shipped probe, as for the next two.
        bird_probe: A file from `fit_probe task=bird`.
        region_probe: A file from `fit_probe task=regions`.
        device: A torch device name, or "auto".
    """

    model: str = "auto"
    view: str = "both"
    detector: str = "facebook/detr-resnet-50"
    classifier: str | None = None
    tiles: bool = True
    backbone: str | None = None
    genre_probe: Path | None = None
    bird_probe: Path | None = None
    region_probe: Path | None = None
    device: str = "auto"

    def __post_init__(self) -> None:
        require(self.view in VIEWS, f"view={self.view} must be one of {', '.join(VIEWS)}")
        for setting in "genre_probe", "bird_probe", "region_probe":
            if path := getattr(self, setting):
                require(Path(path).is_file(), f"{setting}={path} is not a file")
                setattr(self, setting, Path(path))
        for setting in "detector", "classifier", "backbone":
            name = str(getattr(self, setting))
            is_missing_file = name.endswith(".safetensors") and not Path(name).is_file()
            require(not is_missing_file, f"{setting}={name} is not a file")


@dataclass(kw_only=True)
class AnalyzeConfig(AnalysisSettings):
    """The settings of the analyze command. Its YAML file holds the help text."""

    input: Path
    output: Path = Path("out")
    overwrite: bool = False
    plugins: list[str] = field(default_factory=list)
