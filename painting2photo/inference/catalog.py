"""Model lookup by name or path. It does not import torch, so an invalid name fails immediately."""

from pathlib import Path

from painting2photo.errors import require
from painting2photo.io.paths import MODEL_FILE_NAME

PRETRAINED_DIRECTORY = Path(__file__).parents[1] / "models"


def list_pretrained_models() -> dict[str, Path]:
    """Return the model files that ship with the package, by name."""
    return {path.stem: path for path in sorted(PRETRAINED_DIRECTORY.glob("*.safetensors"))}


def find_model(source: str | Path) -> Path:
    """Return the model file for `source`: a pretrained model's name, a run directory or a file path."""
    pretrained_models = list_pretrained_models()
    if isinstance(source, str) and source in pretrained_models:
        return pretrained_models[source]
    path = Path(source)
    if path.is_dir():
        path /= MODEL_FILE_NAME
    require(
        path.is_file(),
        f"no model at {path}: name a run directory, a model file, or one of {', '.join(pretrained_models)}",
    )
    require(path.suffix != ".onnx", f"{path} is for other programs: name the model that it was exported from")
    return path
