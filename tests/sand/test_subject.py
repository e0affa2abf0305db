"""Subject segmentation, and the command that fits its probe."""

import numpy as np
import pytest
import torch
from huggingface_hub import try_to_load_from_cache
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from safetensors.torch import save_file
from timm.models.vision_transformer import VisionTransformer

from painting2photo import SandSettings, Subject, Vgg, sand_paint
from painting2photo.features.dinov2 import DINOV2_SMALL
from painting2photo.features.token_probe import TokenProbe
from painting2photo.io.masks import read_mask
from painting2photo.io.reader import read_image
from painting2photo.sand.pipeline import prepare_scene
from tests.conftest import call_command
from tests.sand.scenes import PHOTO, RECT, TRUE_MASK

BACKGROUND_COLOR, SUBJECT_COLOR, DISTRACTOR_COLOR = (30, 80, 60), (230, 190, 40), (60, 60, 250)


def draw_disc_photo(center, distractor_center):
    """Return a photo with a yellow subject and a larger blue distractor, and the subject's mask."""
    photo, mask = Image.new("RGB", (160, 120), BACKGROUND_COLOR), Image.new("L", (160, 120))
    ImageDraw.Draw(photo).circle(distractor_center, 34, DISTRACTOR_COLOR)
    ImageDraw.Draw(mask).circle(center, 26, 255)
    photo.paste(SUBJECT_COLOR, mask=mask)
    return photo, mask


def compute_iou(soft_mask, true_mask):
    found, expected = soft_mask > 0.5, np.asarray(true_mask) > 0
    return (found & expected).sum() / (found | expected).sum()


@pytest.fixture(scope="module")
def subject(tmp_path_factory):
    """A probe that fit_probe fitted on discs, with a narrow DINOv2 of random weights."""
    root = tmp_path_factory.mktemp("subject")
    torch.manual_seed(0)
    network = VisionTransformer(28, 14, embed_dim=64, depth=12, num_heads=1, mlp_ratio=1, init_values=0.1)
    save_file(network.state_dict(), root / "dinov2.safetensors")
    for name in "discs/photos", "discs/masks", "empty":
        (root / name).mkdir(parents=True)
    for index, centers in enumerate(np.random.default_rng(0).integers(30, 100, (8, 2, 2)).tolist()):
        for name, image in zip(["photos", "masks"], draw_disc_photo(*centers), strict=True):
            image.save(root / "discs" / name / f"{index}.png")
    Image.new("RGB", (160, 120), BACKGROUND_COLOR).save(root / "empty/0.png")
    probe_file = root / "probe.safetensors"
    overrides = f"input=[{root}/discs,{root}/empty]", f"backbone={root}/dinov2.safetensors"
    assert call_command("fit_probe", "task=subject", *overrides, f"output={probe_file}") == 0
    return Subject(probe=str(probe_file))


@pytest.mark.parametrize("rect", [None, [0, 20, 70, 80], [2, 2, 156, 116]])
def test_fitted_probe_selects_subject_and_ignores_distractor(subject, rect):
    photo, mask = draw_disc_photo((34, 62), (105, 60))
    scene = prepare_scene(photo, SandSettings(size=160, subject=subject), rect)
    assert compute_iou(scene.mask, mask) > 0.93 and scene.confidence == 1


def test_unrecognized_object_is_a_subject_only_inside_a_rect(subject, caplog):
    photo, _ = draw_disc_photo((-99, -99), (80, 60))
    settings = SandSettings(size=160, subject=subject)
    scene = prepare_scene(photo, settings)
    assert not scene.has_subject and scene.confidence == 0 and "No subject found" in caplog.text
    scene = prepare_scene(photo, settings, [40, 20, 80, 80])
    assert compute_iou(scene.mask, np.asarray(photo)[..., 2] > 200) > 0.93


@pytest.mark.parametrize("rect", [RECT, None, [0, 0, 160, 120], [-50, -50, 999, 999]])
@pytest.mark.parametrize("kind", ["dinov2", "color"])
def test_segmentation_is_deterministic(subject, kind, rect):
    settings = SandSettings(size=160, subject=Subject(kind, probe=subject.probe))
    first, second = (prepare_scene(PHOTO, settings, rect).mask for _ in range(2))
    assert np.array_equal(first, second) and compute_iou(first, TRUE_MASK) > 0.93


def test_large_rect_gives_a_subject_that_spans_the_width():
    photo, mask = Image.new("RGB", (160, 120), BACKGROUND_COLOR), Image.new("L", (160, 120))
    ImageDraw.Draw(mask).ellipse((3, 3, 156, 116), 255)
    photo.paste(SUBJECT_COLOR, mask=mask)
    scene = prepare_scene(photo, SandSettings("instant", size=160), [2, 2, 156, 116])
    assert compute_iou(scene.mask, mask) > 0.93


@given(st.integers(1, 300), st.integers(1, 300), st.floats(0, 0.99), st.integers(1, 300))
def test_mask_matches_working_image_for_any_size_and_rect(subject, width, height, offset, side):
    rect = [int(offset * width), int(offset * height), side, side]
    scene = prepare_scene(PHOTO.resize((width, height)), SandSettings(size=64, subject=subject), rect)
    assert scene.mask.shape == scene.image.shape[:2] and 0 <= scene.mask.min() <= scene.mask.max() <= 1


def test_threaded_command_matches_api_and_tracks_subject_settings(
    run_command, subject, tmp_path, monkeypatch
):
    monkeypatch.setattr("painting2photo.cli.sandpaint.MAX_THREADS", 3)
    photos = [draw_disc_photo((34, 40 + 15 * index), (105, 60))[0] for index in range(3)]
    (tmp_path / "in").mkdir()
    for index, photo in enumerate(photos):
        photo.save(tmp_path / f"in/{index}.png")
    overrides = "input=in", "method=instant", "size=160"
    run_command("sandpaint", *overrides, f"subject.probe={subject.probe}")
    for index, photo in enumerate(photos):
        expected = sand_paint(photo, SandSettings("instant", size=160, subject=subject))
        assert np.array_equal(read_image(tmp_path / f"out/{index}.png"), expected)
    assert "overwrite=true" in run_command("sandpaint", *overrides, code=1).err


def test_auto_downloads_nothing_for_instant_or_a_local_vgg():
    assert SandSettings().subject_kind == SandSettings("lightbox").subject_kind == "dinov2"
    assert SandSettings("instant").subject_kind == "color"
    assert SandSettings(vgg=Vgg(weights=__file__)).subject_kind == "color"
    assert SandSettings(vgg=Vgg(weights=__file__), subject=Subject(weights=__file__)).subject_kind == "dinov2"


def test_invalid_subject_setting_prints_one_error_line(assert_command_fails, subject, tmp_path):
    (tmp_path / "in").mkdir()
    for name in "a", "b":
        PHOTO.save(tmp_path / f"in/{name}.png")
    narrow_weights = subject.probe.replace("probe.safetensors", "dinov2.safetensors")
    for setting, expected_text in [
        ("subject.weights=nobody/nothing", "subject.weights=FILE"),
        (f"subject.weights={narrow_weights}", "does not match the probe"),
        ("subject.probe=missing.safetensors", "no probe at"),
        ("subject.kind=best", "auto, dinov2, color"),
    ]:
        assert expected_text in assert_command_fails("sandpaint", "input=in", setting)
    assert "photos/ and masks/" in assert_command_fails("fit_probe", "task=subject", "input=in")


def test_shipped_probe_matches_dinov2_small():
    probe = TokenProbe.load("subject")
    assert probe.backbone == DINOV2_SMALL and probe.weight.shape == (16, 384 * len(probe.layers))


def test_shipped_probe_segments_a_real_photo_and_rejects_a_landscape(real_data):
    if not isinstance(try_to_load_from_cache(DINOV2_SMALL, "model.safetensors"), str):
        pytest.skip(f"{DINOV2_SMALL} is not in the Hugging Face cache")
    photo = read_image(real_data / "sand/photos/llama.jpg")
    scene = prepare_scene(photo, SandSettings(size=max(photo.size)))
    assert compute_iou(scene.mask, read_mask(real_data / "sand/masks/llama.png")) > 0.85
    landscape = read_image(min((real_data / "landscape/testB").iterdir()))
    assert not prepare_scene(landscape, SandSettings()).has_subject
