"""Choosing a device, and querying its number formats."""

import torch

from painting2photo.errors import UserError, get_first_line


def choose_device(name: str) -> torch.device:
    """Return the device `name`, or for "auto" the accelerator if there is one and otherwise the CPU."""
    if name == "auto":
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise UserError(f"device={name}: {get_first_line(error)}") from error


def has_native_bf16(device: torch.device) -> bool:
    """Whether `device` computes bfloat16 in hardware, so that it is faster than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
