"""The pretrained model `auto`, which `translate` and `load` use by default."""

import re

import numpy as np
import onnxruntime
import pytest
import timm
import torch
from PIL import Image
from safetensors.torch import save_file

import painting2photo
from painting2photo.data.builtin import draw_scene
from painting2photo.features.dinov2 import DINOV2_SMALL
from painting2photo.features.token_probe import TokenProbe
from painting2photo.inference.genre_model import build_genre_model
from painting2photo.inference.model_file import load_model
from painting2photo.inference.onnx_export import export_onnx
from painting2photo.inference.tiling import PaddedGenerator, translate_in_tiles
from painting2photo.networks.generators import build_generator


@pytest.fixture(scope="module")
def random_dinov2_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("hub") / "dinov2.safetensors"
    torch.manual_seed(0)
    save_file(timm.create_model("vit_small_patch14_dinov2", init_values=0.1).state_dict(), path)
    return str(path)


@pytest.fixture
def cached_dinov2(random_dinov2_file, monkeypatch):
    files = {DINOV2_SMALL: random_dinov2_file}
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda name, file: files.get(name))


@pytest.fixture
def mixture(token_weights):
    """Two experts, and a probe that gives dark images to the first and light images to the second."""
    torch.manual_seed(0)
    expert = {"kind": "unet", "widths": [4, 4], "blocks": 1}
    description = {
        "experts": {"dark": expert, "light": expert},
        "token_layer": "block2",
        "token_weights": token_weights,
    }
    generator = build_generator({"kind": "mixture", "probe_size": 32, **description})
    for parameter in generator.eval().requires_grad_(False).parameters():
        parameter += 0.1 * torch.randn_like(parameter)
    tokens = generator.backbone.compute_class_token(
        torch.tensor([-0.7, 0.7]).view(2, 1, 1, 1).expand(2, 3, 32, 32)
    )
    generator.probe.weight.copy_(tokens)
    generator.probe.bias.copy_(-tokens.square().sum(1) / 2)
    return generator


def create_dark_and_light_images(height, width):
    return torch.tensor([-0.7, 0.7]).view(2, 1, 1, 1) + 0.05 * torch.randn(2, 3, height, width)


def test_each_image_gets_its_experts_output_whole_or_in_tiles(mixture):
    images = create_dark_and_light_images(40, 200)
    for expert, image, output in zip(mixture.experts, images.split(1), mixture(images).split(1), strict=True):
        torch.testing.assert_close(output, expert(image))
        torch.testing.assert_close(translate_in_tiles(mixture, image, 40**2), output, atol=1e-4, rtol=0)


def test_onnx_graph_selects_the_expert_of_each_image(mixture):
    session = onnxruntime.InferenceSession(export_onnx(mixture, 256)[0])
    images = create_dark_and_light_images(130, 41)
    (output,) = session.run(None, {"input": (images / 2 + 0.5).numpy()})
    torch.testing.assert_close(
        2 * torch.from_numpy(output) - 1, PaddedGenerator(mixture)(images), atol=2e-3, rtol=0
    )


def test_shipped_file_holds_the_shipped_probe_and_small_models(cached_dinov2):
    expected, actual = build_genre_model(TokenProbe.load("genre")), load_model("auto")
    assert actual.architecture == expected.architecture
    torch.testing.assert_close(
        actual.generators["to_photo"].state_dict(),
        expected.generators["to_photo"].state_dict(),
        atol=1e-5,
        rtol=1e-3,
    )


def test_translate_and_load_need_no_model(run_command, cached_dinov2):
    painting = draw_scene((0, 0), 96, 80, ink=True)
    painting.save("painting.png")
    output = run_command("translate", "input=painting.png").out
    (model_name,) = re.findall(r"Models chosen, by image count: (\w+) \(1\)", output)
    translator = painting2photo.load()
    assert translator.region_finder is not None
    with Image.open("out/painting.png") as photo:
        assert np.abs(np.asarray(photo, int) - np.asarray(translator(painting))).max() <= 1
    plain = np.asarray(painting2photo.load(regions=False)(painting), int)
    assert np.abs(plain - painting2photo.load(model_name)(painting)).max() <= 1


def test_failed_download_names_the_models_that_need_none(assert_command_fails, monkeypatch):
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda name, file: None)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", "empty_cache")
    draw_scene((0, 0), 96, 80, ink=True).save("painting.png")
    assert "model=landscape" in assert_command_fails("translate", "input=painting.png")
