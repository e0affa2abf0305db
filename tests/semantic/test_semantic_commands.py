"""experiment=semantic and experiment=distill, from training to export."""

import json

import numpy as np
import onnxruntime
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file

import painting2photo
from tests.conftest import call_command

GENERATOR_OVERRIDES = [
    "model.generator.widths=[8,8,8,8]",
    "model.generator.blocks=[1,0,0,1]",
    "model.generator.token_layers=[block0]",
    "model.reverse_generator.widths=[4,4,4,4]",
]


@pytest.fixture(scope="module")
def semantic_run(tiny_semantic_overrides, tmp_path_factory):
    directory = tmp_path_factory.mktemp("semantic")
    overrides = ["experiment=semantic", *tiny_semantic_overrides, *GENERATOR_OVERRIDES, "optimizer.lr=0.02"]
    assert call_command("train", *overrides, f"output={directory}") == 0
    return directory


def test_training_reports_every_term_and_stores_no_frozen_weights(semantic_run):
    losses = json.loads((semantic_run / "results.json").read_text())["losses"]
    expected = {f"painting_content_{name}_to_photo" for name in ("probe", "shapes", "tokens", "pigments")}
    expected |= {f"back_translation_{name}_to_painting" for name in ("pixels", "features", "adversarial")}
    assert all(losses[name] > 0 for name in expected)
    assert not [key for key in load_file(semantic_run / "model.safetensors") if "backbone" in key]


def test_resumed_run_equals_an_uninterrupted_one(run_command, tiny_semantic_overrides, semantic_run):
    overrides = ["experiment=semantic", *tiny_semantic_overrides, *GENERATOR_OVERRIDES, "optimizer.lr=0.02"]
    run_command("train", *overrides, "trainer.max_steps=1", "output=run")
    run_command("train", "resume=run", "trainer.max_steps=3")
    expected = load_file(semantic_run / "model.safetensors")
    torch.testing.assert_close(load_file("run/model.safetensors"), expected)


def test_one_way_export_translates_like_its_run(run_command, assert_command_fails, semantic_run, dataset):
    run_command("export", f"model={semantic_run}", "output=small.safetensors", "one_way=true")
    source = dataset / "testA/0.png"
    run_command("translate", f"input={source}", "model=small.safetensors")
    with Image.open(source) as painting, Image.open("out/0.png") as photo:
        expected = np.asarray(painting2photo.load(semantic_run)(painting), int)
        assert np.abs(np.asarray(photo) - expected).max() <= 2
    line = assert_command_fails(
        "translate", f"input={source}", "model=small.safetensors", "direction=to_painting", "output=reverse"
    )
    assert "one-way" in line


def test_onnx_export_takes_any_size(run_command, semantic_run):
    run_command("export", f"model={semantic_run}", "output=model.onnx")
    image = np.random.default_rng(0).integers(0, 256, (48, 100, 3), np.uint8)
    inputs = (image / 255).astype(np.float32).transpose(2, 0, 1)[None]
    (output,) = onnxruntime.InferenceSession("model.onnx").run(None, {"input": inputs})
    expected = painting2photo.load(semantic_run, scale=48)(image)
    assert np.abs(output[0].transpose(1, 2, 0) * 255 - expected).max() < 1


def test_distillation_trains_a_model_without_tokens(
    run_command, tiny_semantic_overrides, semantic_run, tmp_path
):
    overrides = ["model.generator.widths=[8,8]", f"loss.terms.distillation.teacher={semantic_run}"]
    run_command("train", "experiment=distill", *tiny_semantic_overrides, *overrides, "output=run")
    assert (
        json.loads((tmp_path / "run/results.json").read_text())["losses"]["distillation_pixels_to_photo"] > 0
    )
    assert type(painting2photo.load("run").generator).__name__ == "UNetGenerator"


def test_every_part_can_be_removed(run_command, tiny_semantic_overrides, tmp_path):
    removals = [
        *["model.generator.token_layers=[]", "model.discriminator.layers=[relu2_2]"],
        *["model.two_way=false", "model.reverse_generator=null", "model.input_transform=null"],
    ]
    overrides = [*tiny_semantic_overrides, *GENERATOR_OVERRIDES[:2], *removals]
    run_command("train", "experiment=semantic", *overrides, "output=run")
    losses = json.loads((tmp_path / "run/results.json").read_text())["losses"]
    assert not [name for name in losses if name.endswith("to_painting")]
    assert painting2photo.load("run").generator.backbone is None
