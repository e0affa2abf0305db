"""A whole training step, captured once as a CUDA graph and then replayed."""

import logging
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from painting2photo.performance.capture_check import find_capture_obstacles

EAGER_STEP_COUNT = 3
log = logging.getLogger(__name__)


def map_tensors[T](function: Callable[..., Tensor], structure: T, *others: T) -> T:
    """Apply `function` to the corresponding tensors of nested named tuples and dictionaries."""
    node: Any = structure
    other_nodes: tuple[Any, ...] = others
    result = node
    if isinstance(node, Tensor):
        result = function(node, *other_nodes)
    elif isinstance(node, dict):
        result = {
            key: map_tensors(function, node[key], *(other[key] for other in other_nodes)) for key in node
        }
    elif isinstance(node, tuple):
        result = type(node)(
            *(map_tensors(function, *items) for items in zip(node, *other_nodes, strict=True))
        )
    return result


class CUDAGraphRunner[T]:
    """Calls `step` on inputs of fixed shapes, as a CUDA graph if it can be captured.

    The first calls run eagerly, since compilation, cuDNN's algorithm search and the creation of optimizer
    state cannot be captured. They are real steps, and capture executes nothing, so each update runs once.
    If the last of them reads a value back from `device`, or changes host state, all later calls are eager.

    Args:
        step: The function to capture.
        device: Its CUDA device.
        modules: The root of the modules that `step` runs, whose attributes are checked.
    """

    def __init__(self, step: Callable[[T], Tensor], device: torch.device, modules: nn.Module) -> None:
        self.step = step
        self.device = device
        self.modules = modules
        self.stream = torch.cuda.Stream(device)
        self.graph = torch.cuda.CUDAGraph()
        self.call_count = 0
        self.is_capturable = True
        self.is_captured = False

    def __call__(self, inputs: T) -> Tensor:
        if not self.call_count:
            self.inputs = map_tensors(lambda tensor: torch.empty_like(tensor, device=self.device), inputs)
        map_tensors(lambda static, new: static.copy_(new, non_blocking=True), self.inputs, inputs)
        self.call_count += 1
        if self.call_count < EAGER_STEP_COUNT or not self.is_capturable:
            return self._run_eagerly()
        if self.call_count == EAGER_STEP_COUNT:
            with find_capture_obstacles(self.modules) as obstacles:
                output = self._run_eagerly()
            if obstacles:
                log.info(f"Training without a CUDA graph, since {obstacles[0]}.")
                self.is_capturable = False
            return output
        if not self.is_captured:
            with torch.cuda.graph(self.graph, stream=self.stream):
                self.output = self.step(self.inputs)
            self.is_captured = True
        self.graph.replay()
        return self.output

    def _run_eagerly(self) -> Tensor:
        """Use the capture stream throughout: autograd binds each parameter's gradient to a stream."""
        current_stream = torch.cuda.current_stream(self.device)
        self.stream.wait_stream(current_stream)
        with torch.cuda.stream(self.stream):
            output = self.step(self.inputs)
        current_stream.wait_stream(self.stream)
        return output
