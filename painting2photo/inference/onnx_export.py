"""Export of a generator as one ONNX file, verified with onnxruntime."""

import logging
import warnings

import onnxruntime
import torch
from onnx_ir.passes.common import ClearMetadataAndDocStringPass
from torch import Tensor, nn

from painting2photo.inference.tiling import PaddedGenerator
from painting2photo.networks.generators import Generator

TOLERANCE = 1 / 255
TRACE_SHAPE = (2, 3, 150, 203)
VERIFICATION_SHAPES = ((1, 3, 256, 256), (3, 3, 70, 101), (1, 3, 13, 5))
DYNAMIC_AXES = {0: "batch", 2: "height", 3: "width"}


class _UnitRangeGenerator(PaddedGenerator):
    """Takes and returns values in [0, 1]."""

    def forward(self, images: Tensor) -> Tensor:
        return super().forward(2 * images - 1) / 2 + 0.5


def export_onnx(generator: Generator, scale: int) -> tuple[bytes, float]:
    """Return the ONNX file's contents, and onnxruntime's maximum absolute error against PyTorch.

    The graph maps (batch, 3, height, width) RGB in [0, 1] to the same shape. `scale` is stored as metadata.
    """
    network = _UnitRangeGenerator(generator).eval()
    data = _trace_network(network, scale)
    max_error = _measure_max_error(data, network)
    if not max_error < TOLERANCE:  # Also true for NaN.
        raise RuntimeError(f"onnxruntime differs from PyTorch by {max_error:.2g}")
    return data, max_error


def _trace_network(network: nn.Module, scale: int) -> bytes:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network,
            (torch.rand(TRACE_SHAPE),),
            input_names=["input"],
            output_names=["output"],
            dynamic_shapes=(dict.fromkeys(DYNAMIC_AXES, torch.export.Dim.DYNAMIC),),
            verbose=False,
        )
    assert program is not None
    input_shape = program.model.graph.inputs[0].shape
    assert input_shape is not None
    program.rename_axes({str(input_shape[axis]): name for axis, name in DYNAMIC_AXES.items()})
    program.model.metadata_props["painting2photo.scale"] = str(scale)
    # The exporter's metadata on each node and value holds stack traces, with absolute paths.
    ClearMetadataAndDocStringPass()(program.model)
    return program.model_proto.SerializeToString()


def _measure_max_error(data: bytes, network: nn.Module) -> float:
    session = onnxruntime.InferenceSession(data, providers=["CPUExecutionProvider"])
    rng = torch.Generator().manual_seed(0)
    errors = []
    for shape in VERIFICATION_SHAPES:
        images = torch.rand(shape, generator=rng)
        output = torch.from_numpy(session.run(None, {"input": images.numpy()})[0])
        errors.append((output - network(images)).abs().max())
    return float(torch.stack(errors).max())
