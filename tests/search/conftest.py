"""A tiny DINOv2 with random weights, constant probes, and a collection of synthetic paintings."""

import pytest
import torch
from safetensors.torch import save_file
from timm.models.vision_transformer import VisionTransformer

from painting2photo.data.builtin import draw_scene
from painting2photo.features.token_probe import TokenProbe
from painting2photo.regions.probabilities import MARK_CLASSES, SURFACE_CLASSES

TOKEN_WIDTH = 64
PROBE_BIASES = {
    "regions": dict.fromkeys(SURFACE_CLASSES + MARK_CLASSES, 0.0) | {"unmarked": 9.0},
    "medium": {"painting": 1.0, "photo": 0.0},
}


@pytest.fixture(scope="session")
def network_files(tmp_path_factory):
    """By setting. Straight edges alone decide the area, and a query is a painting."""
    directory = tmp_path_factory.mktemp("search_networks")
    torch.manual_seed(0)
    network = VisionTransformer(
        28, 14, embed_dim=TOKEN_WIDTH, depth=12, num_heads=1, mlp_ratio=1, init_values=1
    )
    backbone = directory / "dinov2.safetensors"
    save_file(network.state_dict(), backbone)
    files = {"backbone": str(backbone)}
    for task, biases in PROBE_BIASES.items():
        path = files[f"{task.removesuffix('s')}_probe"] = directory / f"{task}.safetensors"
        TokenProbe(
            task=task,
            classes=list(biases),
            backbone=str(backbone),
            layers=["block0"],
            scale=64,
            weight=torch.zeros(len(biases), TOKEN_WIDTH),
            bias=torch.tensor(list(biases.values())),
        ).save(path)
    return files


@pytest.fixture
def scans(tmp_path):
    """0.png to 2.png, of different colors. They are too small for region detection."""
    directory = tmp_path / "scans"
    directory.mkdir()
    for index in range(3):
        draw_scene((index, index), 60, 48, ink=False).save(directory / f"{index}.png")
    return directory
