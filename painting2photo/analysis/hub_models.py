"""Loading of `transformers` models. Only safetensors weights are read, and no code of a repository runs."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import torch

from painting2photo.errors import UserError, get_first_line, require
from painting2photo.features.token_linear import apply_token_linear

log = logging.getLogger(__name__)


def load_hub_model(auto_class_name: str, name: str, setting: str, device: torch.device) -> tuple[Any, Any]:
    """Return the frozen model and the image processor of `name`, a Hugging Face name or a directory.

    Args:
        auto_class_name: Such as "AutoModelForObjectDetection".
        name: The value of the setting.
        setting: Its config key, for error messages.
        device: Where the model runs.
    """
    import transformers

    def load_files(local_files_only: bool) -> tuple[Any, dict[str, Any], Any]:
        options: dict[str, Any] = {"local_files_only": local_files_only, "trust_remote_code": False}
        model, report = getattr(transformers, auto_class_name).from_pretrained(
            name, use_safetensors=True, output_loading_info=True, dtype=torch.float32, **options
        )
        return model, report, transformers.AutoImageProcessor.from_pretrained(name, **options)

    loaded = None
    with _silence_transformers():
        with suppress(Exception):  # A cached model needs no network request.
            loaded = load_files(local_files_only=True)
        if loaded is None:
            log.info(f"Downloading {name}, once...")
            try:
                loaded = load_files(local_files_only=False)
            except Exception as error:  # The hub client propagates the exceptions of its HTTP library.
                raise UserError(
                    f"cannot load {name} ({get_first_line(error)}): name a copy with {setting}=DIRECTORY"
                ) from error
    model, report, processor = loaded
    require(
        not report["missing_keys"],
        f"{setting}={name} has no weights for {min(report['missing_keys'], default='')}",
    )
    apply_token_linear(model)
    return model.requires_grad_(False).eval().to(device), processor


@contextmanager
def _silence_transformers() -> Iterator[None]:
    """Disable the library's load report and progress bars, and restore both settings afterward."""
    from transformers.utils import logging as transformers_logging

    verbosity = transformers_logging.get_verbosity()
    had_progress_bar = transformers_logging.is_progress_bar_enabled()
    transformers_logging.set_verbosity_error()
    transformers_logging.disable_progress_bar()
    try:
        yield
    finally:
        transformers_logging.set_verbosity(verbosity)
        if had_progress_bar:
            transformers_logging.enable_progress_bar()
