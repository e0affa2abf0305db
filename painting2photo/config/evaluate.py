"""The schemas of conf/evaluate.yaml and conf/finetune.yaml."""

from dataclasses import dataclass
from pathlib import Path

from painting2photo.config.dataset import validate_split_fractions
from painting2photo.config.evaluator import CLASSIFICATION, SEGMENTATION, EvaluatorConfig, require_backbone
from painting2photo.config.logger import LoggerConfig
from painting2photo.config.published_rows import PUBLISHED_ROWS
from painting2photo.errors import require


@dataclass
class EvaluationDatasetConfig:
    """A data set and its split. A fraction that is None follows the model's training split."""

    root: Path
    holdout: float | None = None
    test_share: float | None = None

    def __post_init__(self) -> None:
        validate_split_fractions(self)


@dataclass
class EvaluateConfig:
    """The settings of `evaluate`. `model_file` is written as model= on the command line."""

    model_file: str | None
    input: Path | None
    output: Path
    name: str | None
    scale: int | None
    strength: float
    device: str
    dataset: EvaluationDatasetConfig
    evaluator: EvaluatorConfig
    logger: LoggerConfig
    published_row: str | None = None

    def __post_init__(self) -> None:
        require((self.model_file is None) != (self.input is None), "give model=MODEL or input=DIR")
        require(
            self.input is None or (self.scale is None and self.strength == 1),
            f"scale= and strength= apply to model=, not to input={self.input}",
        )
        require(
            self.published_row is None or self.published_row in PUBLISHED_ROWS,
            f"published_row={self.published_row} is not one of {'; '.join(PUBLISHED_ROWS)}",
        )


@dataclass
class FinetuneConfig:
    """The settings of `finetune`. Of `evaluator`, it reads only `networks`."""

    task: str
    backbone: str
    labels: Path | None
    masks: Path | None
    output: Path
    overwrite: bool
    device: str
    dataset: EvaluationDatasetConfig
    evaluator: EvaluatorConfig

    def __post_init__(self) -> None:
        require(
            self.task in (CLASSIFICATION, SEGMENTATION),
            f"task={self.task} is not {CLASSIFICATION} or {SEGMENTATION}",
        )
        require_backbone(self.backbone, "backbone")
        require(self.overwrite or not self.output.exists(), f"{self.output} exists: pass overwrite=true")
