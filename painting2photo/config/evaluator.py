"""The schema of the `evaluator` settings. conf/evaluator/ gives their values and explains each."""

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from painting2photo.config.model import BackboneConfig
from painting2photo.errors import require

CLASSIFICATION = "classification"
SEGMENTATION = "segmentation"
REFERENCES = ("test", "test_and_train")


@dataclass
class EncoderConfig(BackboneConfig):
    """A frozen network with a square input of `size` pixels. `weights` may also be torchvision/NAME."""

    size: int


@dataclass
class EncodersConfig:
    """The networks that evaluators can use."""

    inception: EncoderConfig
    dinov2: EncoderConfig
    resnet50: EncoderConfig
    resnet152: EncoderConfig
    deeplabv3: EncoderConfig


def require_backbone(name: str, setting: str) -> None:
    """Raise UserError unless `name` is a network other than the one of KID and FID."""
    names = [network.name for network in fields(EncodersConfig) if network.name != "inception"]
    require(name in names, f"{setting}: {name} is not one of {', '.join(names)}")


@dataclass
class EvaluatorConfig:
    """Which evaluators run. Each value of `more` holds a `_target_` class and its arguments, or is None."""

    every: int
    paintings: int
    photos: int
    quality: bool
    nearest: str | None
    classifiers: list[str]
    segmenters: list[str]
    judges: list[Path]
    labels: Path | None
    masks: Path | None
    more: dict[str, Any]
    networks: EncodersConfig
    reference: str = "test"
    kid_networks: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        require(
            self.reference in REFERENCES,
            f"evaluator.reference={self.reference} is not one of {', '.join(REFERENCES)}",
        )
        require(self.every >= 0, f"evaluator.every must not be negative, not {self.every}")
        for setting, count in ("paintings", self.paintings), ("photos", self.photos):
            require(count >= 2, f"evaluator.{setting} must be at least 2, not {count}")
        for setting in "classifiers", "segmenters", "kid_networks":
            names = getattr(self, setting)
            require(len(set(names)) == len(names), f"evaluator.{setting}={names} names a network twice")
            for name in names:
                require_backbone(name, f"evaluator.{setting}")
        if self.nearest:
            require_backbone(self.nearest, "evaluator.nearest")
        for name, description in self.more.items():
            require(
                description is None or isinstance(description, dict),
                f"evaluator.more.{name}={description} must have the form {{_target_: module.Class}}",
            )

    def require_effective_settings(self) -> None:
        """Refuse annotations that no probe would read."""
        for setting, probes_setting in ("labels", "classifiers"), ("masks", "segmenters"):
            path = getattr(self, setting)
            require(
                path is None or getattr(self, probes_setting) or self.judges,
                f"evaluator.{setting}={path} has no effect without evaluator.{probes_setting}",
            )
