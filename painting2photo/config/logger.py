"""The schema of the `logger` settings. conf/logger/ gives their values and explains each."""

from dataclasses import dataclass

from painting2photo.errors import require

LOGGER_KINDS = ("wandb", "csv", "tensorboard")
WANDB_MODES = ("online", "offline", "disabled")


@dataclass
class LoggerConfig:
    """The logger to use. The fields after `kind` apply to W&B."""

    kind: str
    project: str = "painting2photo"
    entity: str | None = None
    mode: str | None = None
    log_images: bool = False

    def __post_init__(self) -> None:
        require(self.kind in LOGGER_KINDS, f"logger={self.kind} is not one of {', '.join(LOGGER_KINDS)}")
        require(
            self.mode is None or self.mode in WANDB_MODES,
            f"logger.mode={self.mode} is not one of {', '.join(WANDB_MODES)}",
        )
