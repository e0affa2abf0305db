"""model.safetensors: the generators' weights, and the metadata needed to rebuild and apply them."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor
from torch.overrides import TorchFunctionMode

from painting2photo.config.directions import TO_PAINTING, TO_PHOTO
from painting2photo.config.formats import require_supported_format
from painting2photo.errors import UserError, require
from painting2photo.features.pretrained import read_tensors
from painting2photo.inference.catalog import find_model
from painting2photo.io.atomic import open_atomic_file
from painting2photo.io.paths import MODEL_FILE_NAME
from painting2photo.networks.cyclegan_weights import convert_cyclegan_weights
from painting2photo.networks.generators import Generator, build_generator
from painting2photo.performance.kernels import apply_tuned_kernels

FORMAT = 2
METADATA_KEY = "painting2photo"
STEP_SIZE_SUFFIX = ":steps"
"""The key suffix of an int8 tensor's quantization step sizes, one for each output channel."""
MIN_QUANTIZED_ELEMENTS = 20_000
"""Smaller tensors, such as those of the first and last layers, are too sensitive to quantize."""
INT8_MAX = 127
CYCLEGAN_SCALE = 256


@dataclass(frozen=True)
class SplitSettings:
    """The values of dataset.test_share and dataset.holdout."""

    test_share: float
    holdout: float


@dataclass(frozen=True)
class TrainedModel:
    """The contents of a model file.

    Attributes:
        generators: The generator of each direction. A one-way model has only to_photo.
        architecture: The generator's description, for `build_generator`.
        scale: The short side of the training images, in pixels.
        split: The data split of the training run, or None if the file does not store it.
        reverse_architecture: The description of the to_painting generator, if it differs from `architecture`.
    """

    generators: dict[str, Generator]
    architecture: dict[str, Any]
    scale: int
    split: SplitSettings | None = None
    reverse_architecture: dict[str, Any] | None = None

    def get_generator(self, direction: str) -> Generator:
        """Return the generator of `direction`, or raise UserError if the model has none."""
        require(
            direction in (TO_PHOTO, TO_PAINTING), f"direction={direction} must be {TO_PHOTO} or {TO_PAINTING}"
        )
        require(direction in self.generators, f"this model is one-way: it has no direction={direction}")
        return self.generators[direction]


def save_model(model: TrainedModel, path: Path, bits: int = 32) -> None:
    """Write `model` atomically, with 32, 16 or 8 `bits` per weight."""
    tensors = {
        f"{direction}.{name}{suffix}": encoded.contiguous()
        for direction, generator in model.generators.items()
        for name, tensor in generator.state_dict().items()
        for suffix, encoded in _encode_tensor(tensor.cpu(), bits).items()
    }
    description = {"format": FORMAT, "generator": model.architecture, "scale": model.scale}
    if model.reverse_architecture:
        description["reverse_generator"] = model.reverse_architecture
    if model.split:
        description["split"] = asdict(model.split)
    with open_atomic_file(path) as file:
        file.write(save(tensors, {METADATA_KEY: json.dumps(description)}))


def _encode_tensor(tensor: Tensor, bits: int) -> dict[str, Tensor]:
    """Return the tensors to store for `tensor`, by key suffix."""
    if bits == 32:
        return {"": tensor.float()}
    if bits > 8 or tensor.ndim < 4 or tensor.numel() < MIN_QUANTIZED_ELEMENTS:
        return {"": tensor.half()}
    step_sizes = tensor.abs().amax((1, 2, 3), keepdim=True).clamp_min(1e-12) / INT8_MAX
    return {"": (tensor / step_sizes).round().to(torch.int8), STEP_SIZE_SUFFIX: step_sizes}


def load_model(source: str | Path) -> TrainedModel:
    """Load a model onto the CPU, frozen and in eval mode, without running any code from the file.

    `source` is a pretrained model's name, a run directory, a model file or a CycleGAN .pth file.
    """
    path = find_model(source)
    tensors = read_tensors(path)
    try:
        if path.suffix in (".pth", ".pt"):
            architecture, weights = convert_cyclegan_weights(tensors)
            return TrainedModel(
                {TO_PHOTO: _restore_generator(architecture, weights)}, architecture, CYCLEGAN_SCALE
            )
        return _restore_model(_read_description(path), tensors)
    except UserError:
        raise
    except (SafetensorError, LookupError, TypeError, ValueError, RuntimeError) as error:
        raise UserError(
            f"{path} is neither a painting2photo {MODEL_FILE_NAME} nor a CycleGAN ResNet generator"
        ) from error


def _read_description(path: Path) -> dict[str, Any]:
    with safe_open(path, "pt") as file:
        description = json.loads(file.metadata()[METADATA_KEY])
    require_supported_format(description["format"], FORMAT, path)
    return description


def _restore_model(description: dict[str, Any], tensors: dict[str, Tensor]) -> TrainedModel:
    architecture = description["generator"]
    reverse_architecture = description.get("reverse_generator")
    architectures = {TO_PHOTO: architecture, TO_PAINTING: reverse_architecture or architecture}
    generators = {
        direction: _restore_generator(architectures[direction], weights)
        for direction, weights in _decode_tensors(tensors).items()
    }
    split = SplitSettings(**description["split"]) if "split" in description else None
    return TrainedModel(generators, architecture, int(description["scale"]), split, reverse_architecture)


def _decode_tensors(tensors: dict[str, Tensor]) -> dict[str, dict[str, Tensor]]:
    """Return the dequantized state dict of each direction."""
    state_dicts: dict[str, dict[str, Tensor]] = {}
    for key, tensor in tensors.items():
        if key.endswith(STEP_SIZE_SUFFIX):
            continue
        direction, name = key.split(".", 1)
        weight = tensor * tensors[key + STEP_SIZE_SUFFIX] if tensor.dtype == torch.int8 else tensor
        state_dicts.setdefault(direction, {})[name] = weight
    return state_dicts


class _SkipInitialization(TorchFunctionMode):
    """Makes torch.nn.init a no-op in this thread. On the meta device it would import sympy."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if getattr(func, "__module__", None) == "torch.nn.init":
            return args[0] if args else kwargs["tensor"]
        return func(*args, **(kwargs or {}))


def _restore_generator(architecture: dict[str, Any], weights: dict[str, Tensor]) -> Generator:
    with torch.device("meta"), _SkipInitialization():
        generator = build_generator(architecture)
    generator.load_state_dict({name: tensor.float() for name, tensor in weights.items()}, assign=True)
    apply_tuned_kernels(generator)
    # Inputs are channels-last, and weights in another layout would be copied on every call.
    generator.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    return generator.requires_grad_(False).eval()
