"""Lower bounds on the duration of each command with these libraries, in seconds."""

from functools import cache

from benchmarks.timing import time_function, time_python

ROUND_TRIP_SCRIPT = """
from PIL import Image
Image.open({!r}).save("floor.jpg", quality=95, subsampling=0)
"""
MINIMAL_EXPORT_SCRIPT = """
import onnxruntime, torch
dynamic = torch.export.Dim.DYNAMIC
layer, x = torch.nn.Conv2d(3, 3, 3).eval(), torch.rand(2, 3, 9, 11)
torch.onnx.export(layer, (x,), dynamic_shapes=({0: dynamic, 2: dynamic, 3: dynamic},))
"""


@cache
def time_imports(modules: str, image_path: str | None = None) -> float:
    """Time a process that imports `modules`, and reads and writes the file at `image_path`."""
    script = f"import {modules}" + (ROUND_TRIP_SCRIPT.format(image_path) if image_path else "")
    return time_python("-c", script, repeats=3).seconds


@cache
def time_minimal_export() -> float:
    """Time a process that exports one convolution to ONNX."""
    return time_python("-c", MINIMAL_EXPORT_SCRIPT).seconds


@cache
def time_forward_pass(name: str, size: int) -> float:
    """Time one image of `size` pixels through the unmodified timm network `name`, in float32."""
    import timm
    import torch

    device = "cuda" if torch.cuda.is_available() else "cpu"
    model = timm.create_model(name, num_classes=0, **({"img_size": size} if "vit" in name else {}))
    model, batch = model.eval().to(device), torch.rand(8, 3, size, size, device=device)
    with torch.inference_mode():
        return time_function(lambda: model(batch).cpu(), 3) / len(batch)


def time_quality_passes() -> float:
    """Time one image through both backbones of evaluator=quality."""
    return time_forward_pass("inception_v3", 299) + time_forward_pass("vit_small_patch14_dinov2", 224)


def time_lightbox_passes(width: int, height: int) -> float:
    """Time the VGG-16 forward and backward passes of method=lightbox, in its precision, without a loss."""
    import torch

    from painting2photo.performance.devices import choose_device, has_native_bf16
    from painting2photo.sand.loss import LIGHTBOX, load_vgg

    device = choose_device("auto")
    vgg = load_vgg("vgg16", "timm/vgg16.tv_in1k", LIGHTBOX, device)
    x = torch.rand(1, height, width, 3, device=device).movedim(3, 1).requires_grad_()

    def run_forward_and_backward():
        with torch.autocast(device.type, torch.bfloat16, enabled=has_native_bf16(device)):
            (features,) = vgg(x, [LIGHTBOX.content_layer]).values()
        return torch.autograd.grad(features, x, features)[0].cpu()

    full_size_passes = sum(count / 4**level for level, count in enumerate(reversed(LIGHTBOX.iterations)))
    return time_function(run_forward_and_backward, 3) * full_size_passes
