"""The settings of a sand painting, with their defaults."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from painting2photo.errors import require

TRANSFER_METHODS = ("lightbox", "paper", "plain")
"""The methods that run style transfer, and so need torch and VGG."""
METHODS = ("strokes", "instant", *TRANSFER_METHODS)
DETECTORS = ("sobel", "canny", "xdog", "hed")
SUBJECT_KINDS = ("auto", "dinov2", "color")
MAX_OUTPUT_SIDE = 16_000
DPI_RANGE = (30, 1200)

type ProgressCallback = Callable[[float, Any], object]
"""Called with the fraction of all the work done since the last call, and the current losses or None.

It runs on the caller's thread. An exception that it raises cancels the work and propagates.
"""


def ignore_progress(fraction: float, losses: Any) -> None:
    """The default `ProgressCallback`."""


def scale_progress(report: ProgressCallback, weight: float) -> ProgressCallback:
    """Return the callback for a subtask that is `weight` of the work that `report` follows."""
    return lambda fraction, losses: report(weight * fraction, losses)


def _require_range(name: str, value: float | None, low: float, high: float) -> None:
    require(value is None or low <= value <= high, f"{name}={value}: {name} must be from {low} to {high}")


@dataclass
class Edges:
    """The edge detector, one of `DETECTORS`, and its parameters."""

    kind: str = "sobel"
    threshold: float | None = None
    """From 0 to 1. None estimates it from each image's gradients."""
    weights: str | None = None
    """HED's weight file."""

    def __post_init__(self) -> None:
        require(self.kind in DETECTORS, f"edges={self.kind}: expected one of {', '.join(DETECTORS)}")
        require(
            self.threshold is None or 0 < self.threshold <= 1,
            f"edges.threshold={self.threshold}: expected a number above 0 and at most 1",
        )
        require(self.kind != "hed" or self.weights, "edges=hed needs edges.weights=FILE")


@dataclass
class Vgg:
    """The network of the style-transfer methods."""

    name: str | None = None
    """vgg16 or vgg19. None is vgg16."""
    weights: str | None = None
    """A Hugging Face name or a file. None is timm/<name>.tv_in1k."""

    def __post_init__(self) -> None:
        require(self.name in (None, "vgg16", "vgg19"), f"vgg.name={self.name}: expected vgg16 or vgg19")

    @property
    def architecture(self) -> str:
        return self.name or "vgg16"


@dataclass
class Subject:
    """How the subject is segmented when there is no mask."""

    kind: str = "auto"
    """What seeds GrabCut: dinov2 (a learned probe), color, or auto (see `SandSettings.subject_kind`)."""
    weights: str | None = None
    """DINOv2's Hugging Face name or file. None is the network on which the probe was fitted."""
    probe: str | None = None
    """A file from `fit_probe task=subject`. None is the shipped probe."""

    def __post_init__(self) -> None:
        require(
            self.kind in SUBJECT_KINDS,
            f"subject.kind={self.kind}: expected one of {', '.join(SUBJECT_KINDS)}",
        )


@dataclass
class SandSettings:
    """Everything that determines a sand painting, apart from the photo and its subject."""

    method: str = "auto"
    """One of `METHODS`. auto becomes lightbox if alpha, beta, iterations or vgg is set, otherwise strokes."""
    style: str = "amber"
    """A built-in style's name, or an image's path."""
    size: int = 740
    """The long side of the working image, in pixels."""
    edges: Edges = field(default_factory=Edges)
    blend: list[float] = field(default_factory=lambda: [0.15, 0.55, 0.1, 0.1, 0.1])
    """Weights of the layers: the original, the subject, and the three smoothed images."""
    alpha: float | None = None
    """Weight of content. None is 1."""
    beta: float | None = None
    """Weight of style. None is the method's own."""
    iterations: list[int] | None = None
    """L-BFGS iterations at each size, doubling up to the working one. None is the method's own."""
    grain: float = 1.0
    seed: int = 0
    vgg: Vgg = field(default_factory=Vgg)
    device: str = "auto"
    output_size: int | None = None
    """The long side of the result, in pixels. None is the photo's."""
    dpi: float | None = None
    """The resolution stored in the result. For strokes, it also gives grains their physical size."""
    subject: Subject = field(default_factory=Subject)

    def __post_init__(self) -> None:
        if self.method == "auto":
            transfer_settings = self.alpha, self.beta, self.iterations, self.vgg.name, self.vgg.weights
            self.method = "lightbox" if any(value is not None for value in transfer_settings) else "strokes"
        require(self.method in METHODS, f"method={self.method}: expected one of {', '.join(METHODS)}")
        _require_range("size", self.size, 32, 4096)
        _require_range("output_size", self.output_size, 16, MAX_OUTPUT_SIDE)
        _require_range("dpi", self.dpi, *DPI_RANGE)
        _require_range("seed", self.seed, 0, 2**31 - 1)
        require(
            len(self.blend) == 5 and min(self.blend) >= 0 and 0 < sum(self.blend) < float("inf"),
            f"blend={self.blend}: expected five weights from 0 up, not all 0",
        )
        for name in "alpha", "beta", "grain":
            value = getattr(self, name)
            require(
                value is None or 0 <= value < float("inf"), f"{name}={value}: expected a number from 0 up"
            )
        require(
            self.iterations is None or (0 < len(self.iterations) < 5 and min(self.iterations) > 0),
            f"iterations={self.iterations}: expected 1 to 4 positive numbers, such as [200] or [60,30]",
        )

    @property
    def content_weight(self) -> float:
        return 1.0 if self.alpha is None else self.alpha

    @property
    def subject_kind(self) -> str:
        """`subject.kind`, with auto resolved so that method=instant and vgg.weights=FILE download nothing."""
        if self.subject.kind != "auto":
            return self.subject.kind
        is_offline = self.method == "instant" or (self.vgg.weights and Path(self.vgg.weights).is_file())
        return "color" if is_offline and not (self.subject.weights or self.subject.probe) else "dinov2"

    def get_output_size(self, photo_size: tuple[int, int]) -> tuple[int, int]:
        """Return the width and height of the result for a photo of `photo_size`."""
        ratio = self.output_size / max(photo_size) if self.output_size else 1
        width, height = (max(round(side * ratio), 1) for side in photo_size)
        return width, height


@dataclass
class AnimationSettings:
    """The length and format of an animation."""

    duration: float | None = None
    """In seconds. None is 20 for a video, and 7 for a GIF."""
    fps: int | None = None
    """A video's frames per second. None is 30."""
    video_size: int | None = None
    """The short side of the 16:9 frame that a video fits into. None is 1080."""

    def __post_init__(self) -> None:
        _require_range("duration", self.duration, 1, 600)
        _require_range("fps", self.fps, 1, 60)
        _require_range("video_size", self.video_size, 64, 2160)
