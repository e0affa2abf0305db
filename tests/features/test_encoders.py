"""Each backbone gets the weights and the input statistics that it is named for."""

import json
import urllib.error

import pytest
import timm
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from painting2photo.config.evaluator import EncoderConfig
from painting2photo.evaluation.linear_probe import load_probe
from painting2photo.features.encoders import build_encoder
from painting2photo.features.extractor import FeatureExtractor


def test_paper_evaluator_requests_resnet152_v1(
    assert_command_fails, trained_run_directory, dataset, tmp_path, monkeypatch
):
    urls = []

    def record_url(url, file):
        urls.append(url)
        raise urllib.error.URLError("no network")

    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    monkeypatch.setattr(torch.hub, "download_url_to_file", record_url)
    overrides = (
        f"model={trained_run_directory}",
        f"dataset.root={dataset}",
        "evaluator=paper",
        "evaluator.quality=false",
    )
    assert_command_fails("evaluate", *overrides)
    assert [url.rpartition("/")[2] for url in urls] == ["resnet152-394f9c45.pth"]
    assert "V9 does not exist" in assert_command_fails(
        "evaluate", *overrides, "evaluator.networks.resnet152.weights=torchvision/V9"
    )


@pytest.mark.parametrize(
    "name, tag, mean, std",
    [
        ("inception_v3", "tv_in1k", [0.5] * 3, [0.5] * 3),
        ("test_vit", "r160_in1k", [0.5] * 3, [0.5] * 3),
        ("mobilenetv3_small_050", "lamb_in1k", [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
        ("mobilenetv4_conv_small", "e2400_r224_in1k", [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
        ("mobilenetv4_conv_small", "e3600_r256_in1k", [0.5] * 3, [0.5] * 3),
    ],
)
def test_timm_backbone_uses_its_own_statistics(tmp_path, name, tag, mean, std):
    path = tmp_path / "weights.safetensors"
    save_file(timm.create_model(name).state_dict(), path)
    backbone = build_encoder(EncoderConfig(name, f"timm/{name}.{tag}", 96), path, "weights")
    inputs, forward_features = [], backbone.model.forward_features
    backbone.model.forward_features = lambda x: inputs.append(x) or forward_features(x)
    images = torch.rand(1, 3, 96, 96, generator=torch.Generator().manual_seed(0))
    backbone(2 * images - 1)
    expected = (images - torch.tensor(mean).view(3, 1, 1)) / torch.tensor(std).view(3, 1, 1)
    torch.testing.assert_close(inputs[0], expected)


def test_format_1_probe_keeps_its_normalization(
    run_command, labeled_dataset, tiny_evaluator_overrides, tmp_path
):
    path = tmp_path / "probe.safetensors"
    run_command(
        "finetune",
        f"dataset.root={labeled_dataset}",
        *tiny_evaluator_overrides,
        "backbone=dinov2",
        f"output={path}",
    )
    assert not load_probe(path).legacy_normalization
    with safe_open(path, "pt") as file:
        description = json.loads(file.metadata()["painting2photo-judge"]) | {"format": 1}
    del description["legacy_normalization"]
    old_path = tmp_path / "old.safetensors"
    save_file(load_file(path), old_path, {"painting2photo-judge": json.dumps(description)})
    probe = load_probe(old_path)
    current, legacy = (
        FeatureExtractor("dinov2", probe.network, torch.device("cpu"), legacy_normalization=value)
        for value in (False, probe.legacy_normalization)
    )
    assert current.compute_cache_key() != legacy.compute_cache_key()
    assert legacy.model.normalize_images(torch.zeros(1, 3, 1, 1))[0, 0].item() == pytest.approx(
        0.015 / 0.229, 1e-4
    )
