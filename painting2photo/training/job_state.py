"""Process-wide state that one job of a sweep must not pass on to the next."""

import gc

import torch

from painting2photo.performance.options import PerformanceOptions

BYTES_PER_GIGABYTE = 1e9


def reset_process_state(options: PerformanceOptions) -> None:
    """Clear the compiler's caches and the GPU's peak memory, before a run with `options`."""
    if options.compile:
        torch.compiler.reset()  # The limit on recompilations applies to the whole process.
    if options.device.type == "cuda" and torch.cuda.max_memory_reserved(options.device):
        # An earlier job's module is part of a reference cycle, which a command may have frozen.
        gc.unfreeze()
        gc.collect()
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats(options.device)


def get_peak_gpu_gigabytes(device: torch.device) -> float:
    """Return the peak reserved memory since `reset_process_state`, or 0 if `device` is not a CUDA device."""
    return torch.cuda.max_memory_reserved(device) / BYTES_PER_GIGABYTE if device.type == "cuda" else 0
