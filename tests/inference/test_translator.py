import json
import pickle

import numpy as np
import onnxruntime
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from safetensors.torch import load_file, save_file
from torch import nn
from torchvision import transforms

import painting2photo
from painting2photo.data.builtin import draw_scene
from painting2photo.errors import UserError
from painting2photo.inference import upsampling
from painting2photo.inference.catalog import PRETRAINED_DIRECTORY
from painting2photo.inference.model_file import load_model
from painting2photo.inference.tiling import PaddedGenerator, translate_in_tiles
from painting2photo.inference.upsampling import restore_detail

PAINTING = draw_scene((0, 0), 96, 64, ink=True)


def convert_to_tensor(image):
    return transforms.functional.to_tensor(image)[None] * 2 - 1


@pytest.mark.parametrize("name", ["flower", "bird", "landscape"])
def test_pretrained_model_is_under_4_mb(name):
    assert (PRETRAINED_DIRECTORY / f"{name}.safetensors").stat().st_size <= 4_000_000


def test_flower_model_preserves_red_subject_and_renders_green_background():
    painting = Image.new("RGB", (256, 256), (236, 228, 210))
    ImageDraw.Draw(painting).circle((128, 128), 40, (200, 30, 45))
    photo = painting2photo.load("flower")(painting)
    assert photo.getpixel((128, 128)) == pytest.approx((200, 30, 45), abs=40)
    red, green, blue = photo.getpixel((30, 30))
    assert max(red, blue) < green < 150


@pytest.mark.parametrize("name", ["bird", "landscape"])
def test_model_changes_colors_and_preserves_luminance_structure(name):
    before, after = np.asarray(PAINTING, float), np.asarray(painting2photo.load(name)(PAINTING), float)
    assert np.abs(after - before).mean() > 10
    assert np.corrcoef(after.mean(2).ravel(), before.mean(2).ravel())[0, 1] > 0.2


@pytest.mark.parametrize("size", [(1500, 100), (610, 530)])
@torch.no_grad()
def test_tiled_output_matches_single_pass(trained_run_directory, size):
    contrast_ramp = torch.linspace(0.3, 1, size[0])  # Makes the statistics differ between tiles.
    x = convert_to_tensor(draw_scene((1, 1), *size, ink=True)) * contrast_ramp
    for model, tolerance in ("landscape", 0.01), ("flower", 0.01), (trained_run_directory, 1):
        generator = load_model(model).get_generator("to_photo")
        difference = translate_in_tiles(generator, x, 256 * 256) - PaddedGenerator(generator)(x)
        assert 127.5 * difference.abs().mean() < tolerance


@given(st.integers(1, 200), st.integers(1, 200), st.integers(16, 64))
def test_output_size_equals_input_size(trained_run_directory, width, height, scale):
    translator = painting2photo.load(trained_run_directory, scale=scale)
    assert translator(PAINTING.resize((width, height))).size == (width, height)


def test_upsampling_preserves_high_frequency_detail(monkeypatch):
    monkeypatch.setattr(upsampling, "STRIP_PIXELS", 5000)
    rng = np.random.default_rng(0)
    texture = Image.fromarray(rng.integers(20, 100, (50, 34, 3), np.uint8)).resize((203, 301))
    original = Image.fromarray(np.asarray(texture) + rng.integers(0, 80, (301, 203, 3), np.uint8))
    small, result = original.resize((34, 50)), original.copy()
    restore_detail(result, small, small.point(lambda value: value + 40), 1)
    assert np.abs(np.asarray(result, int) - np.asarray(original) - 40).max() <= 1


def test_upsampling_adds_no_weave_to_a_smooth_area():
    pixels = np.random.default_rng(0).integers(140, 160, (240, 480, 3), np.uint8)
    pixels[:, 401:403] = 20
    result = Image.fromarray(pixels)
    small = result.resize((80, 40))
    restore_detail(result, small, small.point(lambda value: value + 40), 1)
    assert np.asarray(result)[:, :300].std() < 0.2 * pixels[:, :300].std()
    assert np.abs(np.asarray(result, int) - pixels - 40)[:, 398:406].max() <= 1


def test_image_array_and_tensor_inputs_give_equal_results(trained_run_directory):
    # A spawned DataLoader worker receives a pickled copy.
    model = pickle.loads(pickle.dumps(painting2photo.load(trained_run_directory)))
    original = PAINTING.copy()
    expected = np.asarray(model(PAINTING))
    assert original == PAINTING
    assert np.array_equal(model(np.asarray(PAINTING)), expected)
    assert np.array_equal(model(PAINTING.convert("RGBA")), expected)
    np.testing.assert_allclose(model(np.asarray(PAINTING) / 255), expected / 255)
    before = transforms.Compose([model, transforms.ToTensor()])(PAINTING)
    torch.testing.assert_close(transforms.Compose([transforms.ToTensor(), model])(PAINTING), before)
    batch = transforms.functional.pil_to_tensor(PAINTING).repeat(2, 1, 1, 1)
    torch.testing.assert_close(model(batch), (255 * before).round().byte().repeat(2, 1, 1, 1), atol=1, rtol=0)


@pytest.mark.parametrize(
    "invalid_input", [convert_to_tensor(PAINTING), torch.zeros(8, 8, 3), np.zeros((8, 8, 3), int), "a.jpg"]
)
def test_invalid_input_type_or_range_is_rejected(trained_run_directory, invalid_input):
    with pytest.raises(UserError):
        painting2photo.load(trained_run_directory)(invalid_input)


def build_cyclegan_generator(dropout):
    """Build a generator with the layer indices of CycleGAN's files, from torch's own layers."""

    def append_norm(*layers):
        return [*layers, nn.InstanceNorm2d(layers[-1].out_channels), nn.ReLU()]

    class Block(nn.Module):
        def __init__(self):
            super().__init__()
            first, second = (append_norm(nn.ReflectionPad2d(1), nn.Conv2d(16, 16, 3)) for _ in range(2))
            self.conv_block = nn.Sequential(*first, *[nn.Dropout()] * dropout, *second[:-1])

        def forward(self, x):
            return x + self.conv_block(x)

    layers = append_norm(nn.ReflectionPad2d(3), nn.Conv2d(3, 4, 7))
    layers += (
        append_norm(nn.Conv2d(4, 8, 3, 2, 1))
        + append_norm(nn.Conv2d(8, 16, 3, 2, 1))
        + [Block() for _ in range(9)]
    )
    layers += append_norm(nn.ConvTranspose2d(16, 8, 3, 2, 1, 1)) + append_norm(
        nn.ConvTranspose2d(8, 4, 3, 2, 1, 1)
    )
    return nn.Sequential(*layers, nn.ReflectionPad2d(3), nn.Conv2d(4, 3, 7), nn.Tanh()).eval()


@pytest.mark.parametrize("dropout, prefix", [(False, ""), (True, "module.")])
@torch.no_grad()
def test_cyclegan_files_load(tmp_path, dropout, prefix):
    network = build_cyclegan_generator(dropout)
    state = {f"{prefix}model.{name}": value for name, value in network.state_dict().items()}
    assert {f"{prefix}model.26.weight", f"{prefix}model.18.conv_block.{5 + dropout}.bias"} <= set(state)
    state[f"{prefix}model.2.running_mean"] = torch.ones(4)
    torch.save(state, tmp_path / "latest_net_G_A.pth", _use_new_zipfile_serialization=dropout)
    generator = load_model(tmp_path / "latest_net_G_A.pth").get_generator("to_photo")
    torch.testing.assert_close(
        generator(convert_to_tensor(PAINTING)), network(convert_to_tensor(PAINTING)), atol=2e-3, rtol=0
    )


@pytest.mark.parametrize(
    "description, expected_message",
    [
        ({"format": 3}, "newer release"),
        ({"format": 1, "generator": {"kind": "os.system"}}, "not one of"),
        ({}, "neither"),
    ],
)
def test_unsupported_model_file_is_rejected(trained_run_directory, tmp_path, description, expected_message):
    metadata = {"painting2photo": json.dumps(description)}
    save_file(
        load_file(trained_run_directory / "model.safetensors"), tmp_path / "model.safetensors", metadata
    )
    with pytest.raises(UserError, match=expected_message):
        load_model(tmp_path)


@pytest.mark.parametrize("is_pretrained", [True, False])
def test_onnx_file_is_self_contained_and_matches_pytorch(
    run_command, assert_command_fails, trained_run_directory, tmp_path, is_pretrained
):
    model = "bird" if is_pretrained else trained_run_directory
    run_command("export", f"model={model}", "output=a.onnx")
    assert [path.name for path in tmp_path.iterdir()] == ["a.onnx"]
    assert "overwrite=true" in assert_command_fails("export", f"model={model}", "output=a.onnx")
    assert "for other programs" in assert_command_fails("translate", "input=.", "model=a.onnx")
    x = transforms.functional.to_tensor(PAINTING.resize((75, 53)))[None]
    (y,) = onnxruntime.InferenceSession("a.onnx").run(None, {"input": x.numpy()})
    np.testing.assert_allclose(y, painting2photo.load(model, scale=53)(x), atol=1 / 255)


def test_16_bit_export_is_smaller_and_matches_original(run_command, trained_run_directory, tmp_path):
    run_command("export", f"model={trained_run_directory}", "output=half.safetensors")
    original_size = (trained_run_directory / "model.safetensors").stat().st_size
    assert (tmp_path / "half.safetensors").stat().st_size < 0.6 * original_size
    full, half = (
        np.asarray(painting2photo.load(m)(PAINTING), int) for m in (trained_run_directory, "half.safetensors")
    )
    assert np.abs(full - half).mean() < 0.5


def test_8_bit_export_is_smaller_and_matches_16_bit(run_command, assert_command_fails, tmp_path):
    for bits in 16, 8:
        run_command("export", "model=landscape", f"output={bits}.safetensors", f"bits={bits}")
    assert (tmp_path / "8.safetensors").stat().st_size < 0.55 * (tmp_path / "16.safetensors").stat().st_size
    full, small = (np.asarray(painting2photo.load(f"{n}.safetensors")(PAINTING), int) for n in (16, 8))
    assert np.abs(full - small).mean() < 1
    assert "safetensors" in assert_command_fails("export", "model=landscape", "bits=8")
