"""A linear classifier of frozen DINOv2 tokens, and its file format."""

import dataclasses
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor
from torch.nn import functional as F

from painting2photo.config.formats import require_supported_format
from painting2photo.errors import UserError, require
from painting2photo.io.atomic import open_atomic_file

FORMAT = 1
METADATA_KEY = "painting2photo-token-probe"
PROBE_DIRECTORY = Path(__file__).parents[1] / "models" / "probes"


@dataclass(frozen=True, kw_only=True)
class TokenProbe:
    """One linear layer on the concatenated tokens of some DINOv2 layers.

    Attributes:
        task: The `task` of the fit_probe command. The shipped probe is models/probes/TASK.safetensors.
        classes: The name of each output.
        backbone: The Hugging Face name or file of the DINOv2 weights.
        layers: The DINOv2 layers, in the order of concatenation.
        scale: The short side, in pixels, of the images on which the probe was fitted. For task=subject,
            the square root of their area.
        weight: (classes, channels), as `fit_linear_layer` returns it.
        bias: (classes,).
        metadata: JSON values that are specific to the task, such as thresholds and held-out scores.
    """

    task: str
    classes: list[str]
    backbone: str
    layers: list[str]
    scale: int
    weight: Tensor
    bias: Tensor
    metadata: dict[str, Any] = field(default_factory=dict)

    def compute_logits(self, tokens: Tensor) -> Tensor:
        """Map (batch, channels, ...) `tokens`, a grid or pooled vectors, to (batch, classes, ...) logits."""
        logits = F.linear(tokens.movedim(1, -1), self.weight.to(tokens), self.bias.to(tokens))
        return logits.movedim(-1, 1)

    def compute_probabilities(self, tokens: Tensor) -> Tensor:
        """Return the softmax of `compute_logits` over the classes."""
        return self.compute_logits(tokens).softmax(1)

    def save(self, path: Path) -> None:
        """Write a safetensors file atomically."""
        description = dataclasses.asdict(self)
        tensors = {name: description.pop(name).float().contiguous() for name in ("weight", "bias")}
        with open_atomic_file(path) as file:
            file.write(save(tensors, {METADATA_KEY: json.dumps({"format": FORMAT, **description})}))

    @classmethod
    def load(cls, task: str, path: Path | None = None) -> Self:
        """Read the probe for `task` from `path`, by default the shipped file."""
        path = path or PROBE_DIRECTORY / f"{task}.safetensors"
        require(path.is_file(), f"no probe at {path}")
        error_message = f"{path} is not a token probe: create one with painting2photo.fit_probe task={task}"
        try:
            with safe_open(path, "pt") as file:
                description = json.loads((file.metadata() or {})[METADATA_KEY])
                weight, bias = file.get_tensor("weight"), file.get_tensor("bias")
        except (SafetensorError, KeyError, ValueError) as error:
            raise UserError(error_message) from error
        require_supported_format(description.pop("format", None), FORMAT, path)
        try:
            probe = cls(**description, weight=weight, bias=bias)
        except TypeError as error:
            raise UserError(error_message) from error
        require(probe.task == task, f"{path} is a probe for task={probe.task}, not task={task}")
        return probe


def concatenate_layers(features: Mapping[str, Tensor], layers: Sequence[str]) -> Tensor:
    """Return the (batch, channels, rows, columns) tokens of `layers`, from the output of `DinoV2`."""
    return torch.cat([features[layer] for layer in layers], 1)
