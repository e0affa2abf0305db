"""Linear probes: fitting them, and overrides translations with them."""

import json
import shutil
import urllib.error

import pytest
import torch
import torchvision

from painting2photo.evaluation.evaluators.classification import compute_class_scores
from painting2photo.evaluation.evaluators.segmentation import compute_mask_scores
from painting2photo.evaluation.linear_probe import load_probe
from painting2photo.features.extractor import FeatureExtractor


def read_results(directory):
    return json.loads((directory / "results.json").read_text())


@pytest.fixture
def common_overrides(labeled_dataset, tiny_evaluator_overrides):
    return [
        f"dataset.root={labeled_dataset}",
        *tiny_evaluator_overrides,
        "evaluator.networks.resnet50.size=128",
        "device=cpu",
    ]


def test_class_scores_match_a_known_case():
    scores, confusion = compute_class_scores(
        torch.tensor([0, 0, 0, 2, 0]), torch.tensor([0, 0, 0, 0, 1]), [*"abc"]
    )
    assert scores == {"accuracy": 0.6, "recall_a": 0.75, "recall_b": 0}
    assert confusion == [[3, 0, 1], [1, 0, 0], [0, 0, 0]]


def test_mask_scores_match_known_cases():
    assert compute_mask_scores(torch.tensor([[6, 1, 1, 2], [8, 0, 2, 0]])) == {
        "pixel_accuracy": 0.8,
        "iou": 2 / 6,
    }
    assert compute_mask_scores(torch.tensor([[9, 0, 0, 0]]))["iou"] == 1


def test_external_translations_are_scored_and_only_their_features_are_extracted_again(
    run_command, common_overrides, labeled_dataset, tmp_path, monkeypatch
):
    (tmp_path / "external").mkdir()
    for index in range(6):  # A tool that returns a training photo of the other class.
        shutil.copy(
            labeled_dataset / f"trainB/trainB{index + 1}.png", tmp_path / f"external/testA{index}_fake_B.png"
        )
    run_command("evaluate", "input=external", *common_overrides, "logger=csv", "output=first")
    first = read_results(tmp_path / "first")
    raw, translated = first["raw"], first["translated"]
    assert (raw["resnet50/accuracy"], translated["resnet50/accuracy"], raw["dinov2/recall_red"]) == (1, 0, 1)
    assert first["details"]["classification/resnet50"]["translated_confusion"] == [[0, 3], [3, 0]]
    assert raw["resnet50/iou"] > 0.7 and translated["resnet50/iou"] < raw["resnet50/iou"] - 0.1
    assert translated["nearest_mean"] == pytest.approx(0, abs=1e-4) and raw["nearest_mean"] > 1e-4
    assert len(list(tmp_path.glob("first/evaluation/*.jpg"))) == 4

    assert first["details"]["kid/resnet50"]["name"] == "resnet18"
    assert raw["resnet50_kid"] != translated["resnet50_kid"] != translated["kid"]

    extracted_collections = []
    extract_features = FeatureExtractor._extract_features

    def record_extraction(extractor, images, maps, whole):
        extracted_collections.append((extractor.label, images, maps))
        return extract_features(extractor, images, maps, whole)

    monkeypatch.setattr(FeatureExtractor, "_extract_features", record_extraction)
    run_command("evaluate", "input=external", *common_overrides, "logger=csv", "output=second")
    assert all(isinstance(images, list) and len(images) == 6 for _, images, _ in extracted_collections)
    # The kernel distance, the nearest photo and the classifier share one forward pass.
    assert [label for label, _, maps in extracted_collections if not maps].count("resnet50") == 1
    assert read_results(tmp_path / "second") == first


def test_missing_translation_error_names_the_painting(
    assert_command_fails, common_overrides, labeled_dataset
):
    assert "no translation of testA0.png" in assert_command_fails(
        "evaluate", f"input={labeled_dataset}/testB", *common_overrides
    )
    assert "model=MODEL or input=DIR" in assert_command_fails("evaluate", *common_overrides)


def test_probe_fitted_on_class_directories_scores_a_model(
    run_command, assert_command_fails, common_overrides, labeled_dataset, trained_run_directory, tmp_path
):
    for index in range(40):
        directory = tmp_path / "mine" / ["Red", "blue"][index % 2]
        directory.mkdir(parents=True, exist_ok=True)
        shutil.copy(labeled_dataset / f"trainB/trainB{index % 12}.png", directory / f"{index}.png")
    assert (
        "accuracy 100.0%"
        in run_command("finetune", *common_overrides, "dataset.root=mine", "output=j.safetensors").out
    )
    assert "overwrite=true" in assert_command_fails("finetune", *common_overrides, "output=j.safetensors")
    overrides = (
        "evaluator=quality",
        "evaluator.quality=false",
        "evaluator.judges=[j.safetensors]",
        "logger=csv",
    )
    run_command(
        "evaluate",
        f"model={trained_run_directory}",
        *common_overrides,
        *overrides,
        "strength=0",
        "output=scored",
    )
    results = read_results(tmp_path / "scored")
    assert results["raw"] == results["translated"] and results["raw"]["resnet50/accuracy"] == 1


@pytest.mark.parametrize(
    "backbone, task, build_network",
    [
        ("resnet152", "classification", lambda: torchvision.models.resnet152(zero_init_residual=True)),
        (
            "deeplabv3",
            "segmentation",
            lambda: torchvision.models.segmentation.deeplabv3_resnet101(weights_backbone=None, aux_loss=True),
        ),
    ],
)
def test_finetune_downloads_and_fits_the_paper_networks(
    run_command, assert_command_fails, common_overrides, tmp_path, monkeypatch, backbone, task, build_network
):
    def fail_download(url, file):
        raise urllib.error.URLError("no network")

    def write_random_weights(url, file):
        torch.manual_seed(0)
        network = build_network()
        if backbone == "deeplabv3":
            network.classifier[-1].weight.data.zero_()
            network.classifier[-1].bias.data[3] = 9  # Every pixel is predicted as a bird.
        torch.save(network.state_dict(), file)

    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    overrides = (
        *common_overrides,
        f"task={task}",
        f"backbone={backbone}",
        f"evaluator.networks.{backbone}.size=64",
    )
    monkeypatch.setattr(torch.hub, "download_url_to_file", fail_download)
    assert f"evaluator.networks.{backbone}.weights=FILE" in assert_command_fails("finetune", *overrides)
    monkeypatch.setattr(torch.hub, "download_url_to_file", write_random_weights)
    run_command("finetune", *overrides)
    scores = load_probe(tmp_path / f"judges/{task}-{backbone}.safetensors").held_out
    if task == "classification":
        assert scores["accuracy"] == 1
    else:
        assert (
            scores["iou"] == scores["pixel_accuracy"] == pytest.approx(3.14 * 22.5**2 / (80 * 64), abs=0.01)
        )


def test_evaluate_defaults_to_the_test_fraction_of_the_run(
    run_command, tiny_overrides, tiny_evaluator_overrides, labeled_dataset, tmp_path
):
    for domain in "paintings", "photos":
        for copy in "ab":
            shutil.copytree(labeled_dataset / "trainB", tmp_path / "own" / domain / copy)
    log = run_command(
        "train", *tiny_overrides, "dataset.root=own", "dataset.test_share=0.5", "output=run"
    ).out
    overrides = "model=run", "dataset.root=own", "evaluator=quality", *tiny_evaluator_overrides, "logger=csv"
    counts = []
    for name, extra_overrides in ("same", []), ("fewer", ["dataset.test_share=0.3"]):
        run_command("evaluate", *overrides, *extra_overrides, f"output={name}")
        counts.append(read_results(tmp_path / name)["details"]["count"]["paintings"])
    assert f"Paintings: {24 - counts[0]} to train on" in log and counts[1] < counts[0]
