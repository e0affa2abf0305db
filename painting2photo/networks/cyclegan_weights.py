"""Conversion of CycleGAN's *_net_G*.pth files, which hold the ResNet generator under other keys."""

import re
from typing import Any

from torch import Tensor

STEM_STAGE_COUNT = 3
BLOCK_CONVOLUTION_INDICES = (0, 3)


def convert_cyclegan_weights(state_dict: dict[str, Tensor]) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """Return the description and the state dict of a ResNetGenerator. Running statistics are dropped."""
    parameters = {
        name.removeprefix("module."): tensor
        for name, tensor in state_dict.items()
        if name.endswith((".weight", ".bias"))
    }
    source_layers = sorted({name.rpartition(".")[0] for name in parameters}, key=_parse_layer_indices)
    block_count = sum("conv_block" in layer for layer in source_layers) // len(BLOCK_CONVOLUTION_INDICES)
    weights = {
        f"layers.{target}.{kind}": parameters[f"{source}.{kind}"]
        for source, target in zip(source_layers, _list_target_layers(block_count), strict=True)
        for kind in ("weight", "bias")
    }
    return {"kind": "resnet", "width": len(weights["layers.0.0.weight"]), "blocks": block_count}, weights


def _parse_layer_indices(layer: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", layer)]


def _list_target_layers(block_count: int) -> list[str]:
    """Return the names of the convolutions in ResNetGenerator.layers, in order."""
    decoder_start = STEM_STAGE_COUNT + block_count
    stem = [f"{stage}.0" for stage in range(STEM_STAGE_COUNT)]
    blocks = [
        f"{stage}.{index}"
        for stage in range(STEM_STAGE_COUNT, decoder_start)
        for index in BLOCK_CONVOLUTION_INDICES
    ]
    decoder = [f"{decoder_start}.0", f"{decoder_start + 1}.0", f"{decoder_start + 2}"]
    return [*stem, *blocks, *decoder]
