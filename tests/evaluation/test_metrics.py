"""The metrics against known values, and the cache of their features."""

import json
import shutil

import numpy as np
import pytest
import timm
import torch
from PIL import Image
from safetensors.torch import load_file, save_file

from painting2photo.config.evaluator import EncoderConfig
from painting2photo.data.image_cache import ImageCache
from painting2photo.evaluation.metrics import (
    compute_color_distance,
    compute_fid,
    compute_kid,
    compute_structure_distance,
)
from painting2photo.features.encoders import build_encoder
from painting2photo.features.extractor import FeatureExtractor
from painting2photo.io.discovery import find_images

FEATURES, PHOTO_FEATURES = torch.randn(2, 60, 200, generator=torch.Generator().manual_seed(0))


def test_kid_is_the_unbiased_estimate_on_sets_of_unequal_size():
    x, y = (FEATURES[:25] + 0.5).numpy(), PHOTO_FEATURES.numpy()
    xx, yy, xy = ((p @ q.T / 200 + 1) ** 3 for p, q in ((x, x), (y, y), (x, y)))
    expected = sum(k[~np.eye(len(k), dtype=bool)].mean() for k in (xx, yy)) - 2 * xy.mean()
    state = torch.get_rng_state()
    value, std = compute_kid(torch.from_numpy(x), PHOTO_FEATURES)
    assert value == pytest.approx(expected, rel=0.02) and std > 0
    assert torch.equal(state, torch.get_rng_state())


def test_fid_of_a_shifted_set_is_the_squared_shift():
    assert compute_fid(FEATURES + 0.5, FEATURES) == pytest.approx(200 * 0.25, rel=1e-3)


def test_structure_distance_ignores_a_change_of_basis_and_detects_a_permutation():
    tokens = torch.tensor([[[1.0, 0], [1, 0], [-1, 0], [-1, 0]]])
    assert compute_structure_distance(tokens, 3 * tokens.flip(2) + 5) == 0
    assert compute_structure_distance(tokens, tokens[:, [0, 2, 1, 3]]) == 2  # Half the pairs move by 2.


def test_color_distance_between_black_and_white_is_100():
    white = torch.ones(1, 3, 32, 32)
    assert float(compute_color_distance(white, -white)) == pytest.approx(100, abs=0.1)


def test_transformer_features_match_timm(weights):
    network, x = EncoderConfig("test_vit", str(weights["dino"]), 160), torch.rand(2, 3, 160, 160)
    reference = timm.create_model("test_vit", checkpoint_path=weights["dino"]).eval()
    tokens = reference.forward_features(x)  # Its mean and std are 0.5, so it takes [-1, 1].
    vectors, (maps,) = build_encoder(network, weights["dino"], "weights")(x)
    torch.testing.assert_close(
        (vectors, maps.flatten(2).mT), (tokens[:, 0], tokens[:, 1:]), atol=1e-4, rtol=0
    )


def test_feature_cache_is_invalidated_by_changed_images_or_weights(dataset, weights, tmp_path):
    paths = find_images(shutil.copytree(dataset / "testB", tmp_path / "photos"))
    file = shutil.copy(weights["dino"], tmp_path / "dino.safetensors")

    def extract_vectors():
        extractor = FeatureExtractor("dinov2", EncoderConfig("test_vit", str(file), 64), torch.device("cpu"))
        return extractor(ImageCache(paths, 64)).vectors, "model" in vars(extractor)

    first, extracted = extract_vectors()
    again, extracted_again = extract_vectors()
    assert extracted and not extracted_again and torch.equal(first, again)
    Image.new("RGB", (9, 9), "red").save(paths[0])
    changed = extract_vectors()[0]
    assert not torch.allclose(changed[0], first[0]) and torch.allclose(changed[1:], first[1:])
    save_file({name: 2 * tensor for name, tensor in load_file(weights["dino"]).items()}, file)
    assert not torch.allclose(extract_vectors()[0], changed)


def test_periodic_evaluation_scores_both_sides_and_does_not_change_the_weights(
    run_command, tiny_overrides, tiny_evaluator_overrides, trained_run_directory, tmp_path
):
    result = run_command(
        "train",
        *tiny_overrides,
        "evaluator=quality",
        *tiny_evaluator_overrides,
        "evaluator.every=1",
        "output=run",
    )
    results = json.loads((tmp_path / "run/results.json").read_text())
    assert results["details"]["count"] == {"paintings": 5, "photos": 4}
    assert set(results["raw"]) == set(results["translated"]) >= {"kid", "fid", "structure", "colour"}
    assert results["translated"]["structure"] > 0 and results["translated"]["kid"] != results["raw"]["kid"]
    assert "dino_kid" in result.out and "translated/kid" in (tmp_path / "run/metrics.csv").read_text()
    assert (tmp_path / "run/model.safetensors").read_bytes() == (
        trained_run_directory / "model.safetensors"
    ).read_bytes()
