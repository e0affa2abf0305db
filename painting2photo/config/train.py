"""The schema of conf/train.yaml, which gives the values and explains each."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from painting2photo.config.dataset import DatasetConfig
from painting2photo.config.evaluator import EvaluatorConfig
from painting2photo.config.logger import LoggerConfig
from painting2photo.config.loss import LossConfig
from painting2photo.config.model import ModelConfig
from painting2photo.config.optimizer import OptimizerConfig
from painting2photo.config.trainer import CheckpointConfig, TrainerConfig
from painting2photo.errors import require

MAX_SEED = 2**32 - 1
DAPPLE_SIZE_MULTIPLE = 8
DEFAULT_RUN_NAME = "custom"
DEFAULT_HEAD_WIDTH = 128
BACKDROP_SETTINGS = ("pigments", "petals", "loose", "dapple", "leeway")
BACKDROP_TERMS = ("paper", "calm")


@dataclass
class TrainConfig:
    """Everything that defines a training run.

    A field has a default only if the config.yaml of an earlier release lacks it.
    """

    output: Path
    resume: Path | None
    init_from: str | None
    seed: int
    dataset: DatasetConfig
    model: ModelConfig
    loss: LossConfig
    optimizer: OptimizerConfig
    trainer: TrainerConfig
    checkpoint: CheckpointConfig
    logger: LoggerConfig
    evaluator: EvaluatorConfig | None
    name: str = DEFAULT_RUN_NAME
    published_row: str | None = None
    plugins: list[str] = field(default_factory=list)
    callbacks: dict[str, Any] = field(default_factory=dict)
    optimized_metric: str | None = None

    def __post_init__(self) -> None:
        require(0 <= self.seed <= MAX_SEED, f"seed must be from 0 to {MAX_SEED}, not {self.seed}")
        require(
            not self.loss.dapple or self.dataset.size % DAPPLE_SIZE_MULTIPLE == 0,
            f"loss.dapple needs a dataset.size divisible by {DAPPLE_SIZE_MULTIPLE}, not {self.dataset.size}",
        )
        require(
            self.model.two_way or not (self.loss.alpha_g or self.loss.alpha_f),
            "a cycle term needs model.two_way=true: set that, or loss.alpha_g=0 loss.alpha_f=0",
        )

    def require_effective_settings(self) -> None:
        """Refuse a setting that does nothing in this combination. For new runs: stored ones must open.

        The arguments of a term whose weight is 0 are accepted, since ablations and sweeps produce them.
        """
        loss = self.loss
        discriminator = self.model.discriminator
        head_width = discriminator.get("head_width", DEFAULT_HEAD_WIDTH)
        require(
            head_width == DEFAULT_HEAD_WIDTH or discriminator["layers"] or discriminator.get("_target_"),
            f"model.discriminator.head_width={head_width} has no effect without model.discriminator.layers",
        )
        require(
            self.logger.kind == "wandb" or not self.logger.log_images,
            f"logger.log_images=true has no effect with logger={self.logger.kind}",
        )
        if self.evaluator:
            self.evaluator.require_effective_settings()
        if loss.backdrop is None:
            hint = "has no effect without loss.backdrop=[red,green,blue]"
            for name in BACKDROP_SETTINGS:
                value = getattr(loss, name)
                require(value == getattr(LossConfig, name), f"loss.{name}={value} {hint}")
            for name in BACKDROP_TERMS:
                require(not loss.more.get(name), f"loss.more.{name}={loss.more.get(name)} {hint}")
