"""torch.compile, for the loss functions of a training step."""

from collections.abc import Callable

import torch

from painting2photo.performance.options import PerformanceOptions


def compile_function[**P, R](function: Callable[P, R], options: PerformanceOptions) -> Callable[P, R]:
    """Return `function`, compiled for fixed shapes if `options.compile` is set."""
    return torch.compile(function, dynamic=False) if options.compile else function
