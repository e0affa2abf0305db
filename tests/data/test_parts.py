import json

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from painting2photo.config.evaluator import EncoderConfig
from painting2photo.data.image_cache import ImageCache
from painting2photo.data.parts.finder import add_part_masks
from painting2photo.data.sampler import RandomCropSampler
from painting2photo.data.transforms import apply_ageing, draw_ageing
from painting2photo.features.extractor import FeatureExtractor
from painting2photo.networks.color_statistics import compute_color_statistics

CORNERS = [(24, 24), (72, 24), (24, 72), (72, 72)]


@pytest.fixture(scope="module")
def disc_caches(tmp_path_factory):
    """Caches of textured red discs: in a corner of paintings with a blue disc, and centered in photos."""
    directory, rng, caches = tmp_path_factory.mktemp("discs"), np.random.default_rng(0), []
    for domain, background in ("paintings", "wheat"), ("photos", "darkgreen"):
        for index in range(8):
            image = Image.new("RGB", (96, 96), background)
            shapes = [((48, 48), 26, (200, 30, 30))]
            if domain == "paintings":
                shapes = [
                    (CORNERS[index % 4], 18, (200, 30, 30)),
                    (CORNERS[3 - index % 4], 18, (20, 90, 110)),
                ]
            for center, radius, color in shapes:
                mask = Image.new("L", image.size)
                ImageDraw.Draw(mask).circle(center, radius, 255)
                texture = np.kron(rng.integers(-20, 50, (48, 48, 1)), np.ones((2, 2, 1))) + color
                image.paste(Image.fromarray(texture.astype(np.uint8)), mask=mask)
            image.save(directory / f"{domain}{index}.png")
        caches.append(ImageCache(sorted(directory.glob(f"{domain}*")), 96))
    return caches


@pytest.mark.parametrize("subjects", [True, False])
def test_centered_photo_subject_is_detected_anywhere_in_a_painting(
    disc_caches, weights, subjects, monkeypatch
):
    arguments = (
        *disc_caches,
        subjects,
        EncoderConfig("test_vit", str(weights["dino"]), 448),
        torch.device("cpu"),
    )
    paintings, photos = add_part_masks(*arguments)
    for index, (x, y) in enumerate(CORNERS):
        assert torch.equal(paintings[index][..., :3], disc_caches[0][index])
        detected = paintings[index][[y, 96 - y, y], [x, 96 - x, 96 - x], 3:] > 127  # Red, blue, paper.
        assert detected.tolist() == [[subjects, False], [False, False], [False, True]]
    assert (photos[0][[48, 4], [48, 4], 3:] > 127).tolist() == [[subjects, False], [False, True]]
    monkeypatch.delattr(FeatureExtractor, "_extract_features")
    assert torch.equal(add_part_masks(*arguments)[0].data, paintings.data)


@given(st.integers(0, 10**6))
def test_aged_color_statistics_match_the_aged_painting(disc_caches, seed):
    painting = disc_caches[0][seed % 8].permute(2, 0, 1)[None] / 127.5 - 1
    parameters = [
        torch.from_numpy(draw_ageing(np.random.default_rng(seed), probability))[None]
        for probability in (0, 1)
    ]
    torch.testing.assert_close(
        apply_ageing(painting, compute_color_statistics(painting), parameters[0])[0], painting
    )
    aged, color_statistics = apply_ageing(painting, compute_color_statistics(painting), parameters[1])
    torch.testing.assert_close(color_statistics, compute_color_statistics(aged), atol=0.05, rtol=0)
    assert aged.std() < painting.std()


@given(st.integers(0, 10**6))
def test_zoomed_crop_keeps_masks_aligned_with_pixels(disc_caches, number):
    cache = disc_caches[0].append_channels(
        (disc_caches[0][i].permute(2, 0, 1)[:2] / 255 for i in range(8)), "copies"
    )
    crop = RandomCropSampler(cache, 64, 0, 0, zoom=2).sample_crop(number)[1]
    assert crop.shape == (64, 64, 5)
    torch.testing.assert_close(crop[..., 3:], crop[..., :2])


def test_run_with_parts_ageing_and_zoom_resumes_exactly(
    run_command, assert_command_fails, tiny_fast_overrides, weights, tmp_path
):
    overrides = [
        *tiny_fast_overrides,
        *["model.parts=subjects", "dataset.zoom=1.4", "dataset.ageing=1", "trainer.max_time=null"],
        *[
            "loss.backdrop=[80,105,60]",
            "loss.loose=0.9",
            "loss.dapple=0.3",
            "model.generator.dapple=true",
            "loss.gamma=1",
        ],
        *["model.parts_network.name=test_vit", f"model.parts_network.weights={weights['dino']}"],
    ]
    run_command("train", *overrides, "output=uninterrupted")
    run_command("train", *overrides, "trainer.max_steps=1", "output=resumed")
    run_command("train", "resume=resumed", "trainer.max_steps=3")
    uninterrupted, resumed = (
        (tmp_path / name / "model.safetensors").read_bytes() for name in ("uninterrupted", "resumed")
    )
    assert uninterrupted == resumed
    losses = json.loads((tmp_path / "uninterrupted/results.json").read_text())["losses"]
    for index, change in enumerate(
        ["dataset.zoom=1", "dataset.ageing=0", "loss.loose=0", "loss.dapple=0", "model.parts=scenery"]
    ):
        run_command("train", *overrides, change, f"output={index}")
        assert json.loads((tmp_path / f"{index}/results.json").read_text())["losses"] != losses, change
    assert "model.pool=0" in assert_command_fails("train", *overrides, "model.pool=2")
