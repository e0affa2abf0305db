"""Finds the reasons why a CUDA graph would fail to capture a step, or would replay it wrongly."""

import random
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn

SYNCHRONIZATION_WARNING = "called a synchronizing CUDA operation"


def read_host_state(root: nn.Module) -> dict[str, object]:
    """Return the state that a replay would not advance, by description: host RNGs and module attributes."""
    state: dict[str, object] = {
        "Python's random generator": random.getstate(),
        "NumPy's random generator": repr(np.random.get_state()),
        "torch's CPU random generator": torch.get_rng_state().numpy().tobytes(),
    }
    for module in root.modules():
        public_attributes = {name: value for name, value in vars(module).items() if not name.startswith("_")}
        for name, value in (public_attributes | dict(module.named_buffers(recurse=False))).items():
            state[f"{type(module).__name__}.{name} (module {id(module):x})"] = _summarize_attribute(value)
    return state


def _summarize_attribute(value: object) -> object:
    if isinstance(value, Tensor):
        return value.data_ptr()  # A replay repeats in-place updates, but not assignments.
    if isinstance(value, list | dict | set):
        return len(value)
    if isinstance(value, np.random.Generator):
        return repr(value.bit_generator.state)
    return repr(value) if isinstance(value, int | float | str) else None


@contextmanager
def find_capture_obstacles(root: nn.Module) -> Iterator[list[str]]:
    """Around one eager step: on exit, the list describes what in `root` prevents a CUDA graph."""
    obstacles = [
        f"{type(module).__name__}.capturable is False"
        for module in root.modules()
        if not getattr(module, "capturable", True)
    ]
    state_before = read_host_state(root)
    with warnings.catch_warnings(record=True) as records, _warn_on_synchronization():
        warnings.filterwarnings("always", SYNCHRONIZATION_WARNING)
        yield obstacles
    for record in records:
        if SYNCHRONIZATION_WARNING in str(record.message):
            obstacles.append(f"{record.filename}, line {record.lineno}, waits for the GPU")
    for description, value in read_host_state(root).items():
        if state_before.get(description) != value:
            obstacles.append(f"each step changes {description.partition(' (module')[0]} on the host")


@contextmanager
def _warn_on_synchronization() -> Iterator[None]:
    if not torch.cuda.is_initialized():
        yield
        return
    previous_mode = torch.cuda.get_sync_debug_mode()
    torch.cuda.set_sync_debug_mode("warn")
    try:
        yield
    finally:
        torch.cuda.set_sync_debug_mode(previous_mode)
