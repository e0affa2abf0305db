"""The schemas of the `trainer` and `checkpoint` settings. conf/ gives their values and explains each."""

import re
from dataclasses import dataclass, field
from typing import Any

from painting2photo.config.tuning import TuningConfig
from painting2photo.errors import UserError, require

ALL_DEVICES = -1
ACCELERATORS = ("auto", "cpu", "gpu", "cuda", "mps")
SECONDS_PER_UNIT = {"s": 1, "m": 60, "h": 3600, "d": 86_400}
TRAINER_ARGUMENT_CHOICES: dict[str, tuple[Any, ...]] = {
    "benchmark": (True, False),
    "deterministic": (True, False, "warn"),
    "detect_anomaly": (True, False),
    "profiler": ("simple", "advanced", "pytorch"),
    "strategy": ("ddp", "ddp_find_unused_parameters_true"),
    "sync_batchnorm": (True, False),
}
"""The other arguments of Lightning's Trainer have a setting of their own, or no effect on this loop."""


@dataclass
class TrainerConfig:
    """The devices, limits and logging intervals of a run."""

    accelerator: str
    devices: int
    num_nodes: int
    max_steps: int | None
    max_time: str | None
    log_every: int
    sample_every: int
    progress_bar: bool
    tuning: TuningConfig
    arguments: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        require(
            self.accelerator in ACCELERATORS,
            f"trainer.accelerator is auto, cpu, gpu or mps, not {self.accelerator}",
        )
        for name in "num_nodes", "max_steps", "log_every":
            value = getattr(self, name)
            require(value is None or value > 0, f"trainer.{name} must be positive, not {value}")
        require(
            self.devices > 0 or self.devices == ALL_DEVICES,
            f"trainer.devices is a count, or -1 for all, not {self.devices}",
        )
        require(self.sample_every >= 0, f"trainer.sample_every must not be negative: {self.sample_every}")
        require(self.max_seconds != 0, f"trainer.max_time must be positive, not {self.max_time}")
        for name, value in self.arguments.items():
            self._validate_argument(name, value)

    @property
    def distributed(self) -> bool:
        """Whether the run may have several processes."""
        return self.devices != 1 or self.num_nodes > 1

    @property
    def max_seconds(self) -> float | None:
        """`max_time` in seconds."""
        if self.max_time is None:
            return None
        if match := re.fullmatch(r"(\d+(?:\.\d+)?)([smhd]?)", self.max_time):
            return float(match[1]) * SECONDS_PER_UNIT[match[2] or "s"]
        if re.fullmatch(r"\d+(:\d+){2,3}", self.max_time):
            counts = map(int, reversed(self.max_time.split(":")))
            return sum(count * unit for count, unit in zip(counts, SECONDS_PER_UNIT.values(), strict=False))
        raise UserError(
            f"trainer.max_time={self.max_time}: write it like 90s, 20m, 2h, HH:MM:SS or DD:HH:MM:SS"
        )

    def _validate_argument(self, name: str, value: Any) -> None:
        require(
            name in TRAINER_ARGUMENT_CHOICES,
            f"trainer.arguments.{name} is not supported; these are: {', '.join(TRAINER_ARGUMENT_CHOICES)}",
        )
        choices = TRAINER_ARGUMENT_CHOICES[name]
        require(
            value is None or value in choices,
            f"trainer.arguments.{name} is one of {', '.join(map(str, choices)).lower()}, not {value}",
        )
        require(
            self.distributed or not value or name not in ("strategy", "sync_batchnorm"),
            f"trainer.arguments.{name} has no effect with trainer.devices=1",
        )


@dataclass
class CheckpointConfig:
    """The interval between checkpoints, in steps, and the number of checkpoints to keep."""

    every: int
    keep: int

    def __post_init__(self) -> None:
        require(self.every >= 0, f"checkpoint.every must not be negative: {self.every}")
        require(self.keep > 0, f"checkpoint.keep must be positive, not {self.keep}")
