"""Pretrained weights, from a model hub or from a file that the user names."""

import logging
from collections.abc import Iterable
from pathlib import Path

import torch
from safetensors import safe_open

from painting2photo.errors import UserError, get_first_line, require
from painting2photo.features.download_progress import create_progress_bar_class
from painting2photo.features.legacy_state_dict import read_legacy_state_dict

ZIP_SIGNATURE = b"PK\x03\x04"
SAFETENSORS_HEADER_OFFSET = 8


def locate_weights(source: str, setting: str) -> Path:
    """Return the file for `source`, a path or a Hugging Face name. `setting` is its config key."""
    if Path(source).is_file():
        return Path(source)
    require(
        Path(source).suffix not in (".safetensors", ".pth", ".pt", ".bin"),
        f"{setting}: the file {source} does not exist",
    )
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(source, "model.safetensors") if source.count("/") == 1 else None
    if isinstance(cached, str):
        return Path(cached)
    logging.getLogger(__name__).info(f"Downloading {source}, once...")
    try:
        return Path(
            hf_hub_download(source, "model.safetensors", tqdm_class=create_progress_bar_class(source))
        )
    except Exception as error:  # The hub client propagates the exceptions of its HTTP library.
        raise UserError(
            f"cannot download {source} ({get_first_line(error)}): name a local file with {setting}=FILE"
        ) from error


def read_tensors(path: Path, names: Iterable[str] | None = None) -> dict[str, torch.Tensor]:
    """Return those of `names` (default: all) in a safetensors or PyTorch file. No code in it is run."""
    try:
        with path.open("rb") as file:
            header = file.read(SAFETENSORS_HEADER_OFFSET + 1)
        if header[SAFETENSORS_HEADER_OFFSET:] == b"{":
            with safe_open(path, "pt") as stored:
                stored_names = set(stored.keys())
                return {
                    name: stored.get_tensor(name) for name in names or stored_names if name in stored_names
                }
        if header.startswith(ZIP_SIGNATURE):
            state = torch.load(path, map_location="cpu", weights_only=True)
        else:
            state = read_legacy_state_dict(path)
        return {name: state[name] for name in names or state if torch.is_tensor(state.get(name))}
    except Exception as error:  # Unpickling a damaged file can raise any exception.
        raise UserError(f"{path} is damaged, or holds something other than weights") from error


def load_frozen_weights(network: torch.nn.Module, source: str, setting: str) -> None:
    """Load `source` into `network`, which may be on the meta device, and freeze it in eval mode."""
    expected = network.state_dict()
    loaded = read_tensors(locate_weights(source, setting), expected)
    for name, tensor in expected.items():
        if name.endswith("num_batches_tracked"):
            loaded[name] = torch.tensor(0)
        require(
            name in loaded and loaded[name].shape == tensor.shape,
            f"{setting}: {source} holds another network ({name} is missing or has another shape)",
        )
    state_dict = {name: loaded[name].to(tensor.dtype) for name, tensor in expected.items()}
    network.load_state_dict(state_dict, assign=True)
    network.requires_grad_(False).eval()
