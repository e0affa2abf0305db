"""Which speed techniques a run uses on its device."""

import dataclasses
from dataclasses import dataclass

import torch

from painting2photo.config.tuning import TuningConfig
from painting2photo.performance.devices import has_native_bf16


@dataclass(frozen=True)
class PerformanceOptions:
    """A `TuningConfig` with every automatic choice made for `device`."""

    device: torch.device
    bf16: bool
    compile: bool
    cuda_graph: bool
    channels_last: bool
    batch_calls: bool
    fused_adam: bool
    kernels: bool
    winograd: bool

    @property
    def memory_format(self) -> torch.memory_format:
        return torch.channels_last if self.channels_last else torch.contiguous_format

    def autocast(self) -> torch.autocast:
        """Return the precision context of a forward pass. A CUDA graph cannot use autocast's cache."""
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.bf16, cache_enabled=False)

    def get_flags(self) -> dict[str, bool]:
        """Return each technique's state, by its name in `trainer.tuning`."""
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(TuningConfig)}


def resolve_options(tuning: TuningConfig, device: torch.device, world_size: int = 1) -> PerformanceOptions:
    """Decide each technique that `tuning` leaves open, and drop those that `device` does not support."""
    is_cuda = device.type == "cuda"
    # In float32 on a CPU, wide convolutions have a slower backward pass in channels-last.
    prefers_channels_last = is_cuda or has_native_bf16(device)
    use_bf16 = has_native_bf16(device) if tuning.bf16 is None else tuning.bf16
    use_compile = is_cuda if tuning.compile is None else tuning.compile
    return PerformanceOptions(
        device=device,
        bf16=use_bf16,
        compile=use_compile,
        cuda_graph=tuning.cuda_graph and is_cuda and world_size == 1,
        channels_last=prefers_channels_last if tuning.channels_last is None else tuning.channels_last,
        batch_calls=tuning.batch_calls,
        fused_adam=tuning.fused_adam and device.type in ("cpu", "cuda"),
        kernels=tuning.kernels,
        winograd=tuning.winograd and device.type == "cpu" and not (use_bf16 or use_compile),
    )
