"""A linear probe (a "judge" in the settings): one linear layer on a frozen backbone, fitted on photos."""

import dataclasses
import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safetensors import safe_open
from safetensors.torch import save
from torch import Tensor
from torch.nn import functional as F

from painting2photo.config.evaluator import EncoderConfig
from painting2photo.config.formats import require_supported_format
from painting2photo.errors import UserError, require
from painting2photo.features.pretrained import read_tensors
from painting2photo.io.atomic import open_atomic_file
from painting2photo.storage.results import MetricSpec

PROBE_FORMAT = 2
METADATA_KEY = "painting2photo-judge"


@dataclass(frozen=True)
class LinearProbe:
    """A fitted probe. Its field names are the keys of the stored file.

    Attributes:
        task: "classification" or "segmentation".
        backbone: The network's key in `evaluator.networks`.
        network: The network's config.
        classes: The class names. For segmentation, the last one is the subject.
        weight: (classes, channels).
        bias: (classes,).
        held_out: The scores on the test photos, and their count under "photos".
        legacy_normalization: True for a format 1 file, whose timm backbone did not use its own mean and std.
    """

    task: str
    backbone: str
    network: EncoderConfig
    classes: list[str]
    weight: Tensor
    bias: Tensor
    held_out: dict[str, float] = dataclasses.field(default_factory=dict)
    legacy_normalization: bool = False

    def classify(self, vectors: Tensor) -> Tensor:
        """Return the class index for each row of `vectors`, (images, channels)."""
        return F.linear(vectors, self.weight, self.bias).argmax(1)

    def segment(self, feature_map: Tensor, shape: tuple[int, ...]) -> Tensor:
        """Return the subject's boolean mask of `shape`, from one (channels, height, width) feature map."""
        logits = F.conv2d(feature_map[None].float(), self.weight[..., None, None], self.bias)
        return F.interpolate(logits, shape, mode="bilinear")[0].argmax(0) == len(self.classes) - 1


def declare_probe_metrics(probe: LinearProbe, names: Iterable[str]) -> dict[str, MetricSpec]:
    """Return the specs of the fractions BACKBONE/NAME."""
    return {
        f"{probe.backbone}/{name}": MetricSpec(f"{name} ({probe.backbone})", ".1%", "max") for name in names
    }


def save_probe(probe: LinearProbe, path: Path) -> None:
    """Write `probe` atomically as a safetensors file."""
    description = dataclasses.asdict(probe)
    tensors = {name: description.pop(name) for name in ("weight", "bias")}
    with open_atomic_file(path) as file:
        file.write(save(tensors, {METADATA_KEY: json.dumps({"format": PROBE_FORMAT, **description})}))


def load_probe(path: Path) -> LinearProbe:
    """Read a probe of any format up to PROBE_FORMAT. Raises UserError for any other file."""
    require(path.is_file(), f"evaluator.judges: {path} is not a file")
    tensors: dict[str, Any] = read_tensors(path)
    try:
        with safe_open(path, "pt") as file:
            description = json.loads(file.metadata()[METADATA_KEY])
        stored_format = description.pop("format")
        require_supported_format(stored_format, PROBE_FORMAT, path)
        description.setdefault("legacy_normalization", stored_format == 1)
        description["network"] = EncoderConfig(**description["network"])
        return LinearProbe(**description, **tensors)
    except UserError:
        raise
    except Exception as error:  # Parsing another tool's file can raise anything.
        raise UserError(f"{path} is not a linear probe: make one with painting2photo.finetune") from error
