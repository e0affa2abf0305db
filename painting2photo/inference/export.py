"""Export of a model as a smaller model file or as ONNX."""

import dataclasses

from painting2photo.config.export import ExportConfig
from painting2photo.inference.model_file import load_model, save_model
from painting2photo.io.atomic import open_atomic_file


def export_model(config: ExportConfig) -> None:
    """Write `config.model` in the format that the suffix of `config.output` selects, and print a summary."""
    model = load_model(config.model)
    if config.output.suffix == ".safetensors":
        if config.one_way:
            generators = {config.direction: model.get_generator(config.direction)}
            model = dataclasses.replace(model, generators=generators)
        save_model(model, config.output, config.bits)
        print(f"Wrote {config.output}, with {config.bits} bits per weight")
        return

    print("Tracing the network...", flush=True)
    from painting2photo.inference.onnx_export import export_onnx

    data, max_error = export_onnx(model.get_generator(config.direction), model.scale)
    with open_atomic_file(config.output) as file:
        file.write(data)
    print(f"Wrote {config.output}; onnxruntime agrees within {max_error:.1g}")
    print(f"Input: RGB from 0 to 1, as (batch, 3, height, width), with a short side near {model.scale}")
