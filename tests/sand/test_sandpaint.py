import csv
import subprocess
import sys

import cv2
import kornia
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from painting2photo import sand_paint
from painting2photo.config.sand import METHODS, Edges, SandSettings, Subject, Vgg
from painting2photo.data.builtin import draw_scene
from painting2photo.io.masks import read_mask
from painting2photo.io.reader import read_image
from painting2photo.sand.hed import HED
from painting2photo.sand.layers import apply_closing_and_opening, build_layers
from painting2photo.sand.pipeline import prepare_scene
from painting2photo.sand.styles import load_style
from tests.sand.scenes import MASK, PHOTO, RECT, TRUE_MASK, get_luma

INSTANT = SandSettings("instant", size=160)


@pytest.fixture
def tiny_sand_overrides(tmp_path, create_vgg_weights):
    PHOTO.save(tmp_path / "a.png")
    return [
        "input=a.png",
        "size=48",
        "iterations=[2,4]",
        f"vgg.weights={create_vgg_weights('vgg16')}",
        "device=cpu",
    ]


@pytest.mark.parametrize("method", METHODS)
def test_api_matches_command_for_each_method(
    run_command, tiny_sand_overrides, create_vgg_weights, tmp_path, method
):
    run_command(
        "sandpaint", *tiny_sand_overrides, f"method={method}", f"rect={RECT}", "steps=true", "logger=csv"
    )
    result = read_image(tmp_path / "out/a.png")
    settings = SandSettings(
        method, size=48, iterations=[2, 4], vgg=Vgg(weights=create_vgg_weights("vgg16")), device="cpu"
    )
    assert np.array_equal(result, sand_paint(PHOTO, settings, rect=RECT))
    assert result.size == PHOTO.size and Image.open(tmp_path / "out/a.steps.jpg").size == (6 * 48, 3 * 36)
    red, _, blue = np.asarray(result).mean((0, 1))
    assert red > blue + 30
    if method == "strokes":
        (table,) = tmp_path.glob("out/logs/*/metrics.csv")
        losses = [float(row["loss/strokes"]) for row in csv.DictReader(table.read_text().splitlines())]
        assert len(losses) == 5 and losses[-1] < losses[0]
    elif method != "instant":
        (table,) = tmp_path.glob("out/logs/*/metrics.csv")
        losses = [float(row["loss/transfer"]) for row in csv.DictReader(table.read_text().splitlines())]
        assert len(losses) == (30 if method == "paper" else 6) and losses[-1] < losses[-4]


@pytest.mark.parametrize("method", ["instant", "strokes"])
def test_fast_methods_with_color_segmentation_do_not_import_torch(tiny_sand_overrides, tmp_path, method):
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "painting2photo.sandpaint",
        *tiny_sand_overrides,
        f"method={method}",
    ]
    imports = subprocess.run(command, check=True, capture_output=True, text=True, cwd=tmp_path)
    assert " cv2" in imports.stderr and " torch\n" not in imports.stderr


@pytest.mark.parametrize("method", ["instant", "strokes"])
def test_threaded_directory_matches_single_images(run_command, tmp_path, monkeypatch, method):
    monkeypatch.setattr("painting2photo.cli.sandpaint.MAX_THREADS", 4)
    photos = [draw_scene((2, index), 160, 120, ink=False) for index in range(5)]
    (tmp_path / "in").mkdir()
    for index, photo in enumerate(photos):
        photo.save(tmp_path / f"in/{index}.png")
    run_command("sandpaint", "input=in", f"method={method}", "size=160", "subject.kind=color")
    settings = SandSettings(method, size=160, subject=Subject("color"))
    for index, photo in enumerate(photos):
        assert np.array_equal(read_image(tmp_path / f"out/{index}.png"), sand_paint(photo, settings))


def test_instant_lightens_subject_and_uses_only_ramp_colors(tmp_path):
    Image.merge("RGB", [Image.new("L", (256, 256)), *[Image.linear_gradient("L")] * 2]).save(
        tmp_path / "teal.png"
    )
    for style in "amber", "sepia", "moonlight", str(tmp_path / "teal.png"):
        result = sand_paint(PHOTO, SandSettings("instant", style, 160), mask=TRUE_MASK)
        assert get_luma(result)[TRUE_MASK].mean() > get_luma(result)[~TRUE_MASK].mean() + 40
        colors = set(map(tuple, np.asarray(result).reshape(-1, 3)))
        assert colors <= set(map(tuple, load_style(style).ramp))
    assert np.asarray(result)[..., 0].max() == 0


def test_rectangle_border_produces_no_edge():
    scene = prepare_scene(PHOTO, INSTANT, [40, 15, 45, 90])  # Through the middle of the subject.
    assert scene.mask[55:65, 80].min() > 0.9 and scene.mask[55:65, 90].max() < 0.1
    assert build_layers(scene, Edges(threshold=0.1), INSTANT.blend).edges[1][50:70, 80:90].max() < 0.1
    profile = get_luma(sand_paint(PHOTO, SandSettings("instant", size=160, grain=0), rect=[40, 15, 45, 90]))
    profile = profile[52:68, 75:96].mean(0)
    assert profile.min() > min(profile[0], profile[-1]) - 15 and np.abs(np.diff(profile)).max() < 15


def test_rectangle_applies_after_exif_rotation(tmp_path):
    exif = Image.Exif()
    exif[274] = 6
    PHOTO.rotate(90, expand=True).save(tmp_path / "a.png", exif=exif)
    assert sand_paint(tmp_path / "a.png", INSTANT, rect=RECT) == sand_paint(PHOTO, INSTANT, rect=RECT)


@pytest.mark.parametrize("method", METHODS)
def test_uniform_image_gives_uniform_sand_and_a_warning(create_vgg_weights, caplog, method):
    settings = SandSettings(method, size=48, iterations=[3], vgg=Vgg(weights=create_vgg_weights("vgg16")))
    result = get_luma(sand_paint(Image.new("RGB", (60, 40), "grey"), settings))
    assert "No subject found" in caplog.text
    assert 60 < result.mean() < 220 and 1 < result.std() < 40


def test_large_photo_is_segmented_downscaled_and_has_full_resolution_grain(monkeypatch):
    shapes, grab_cut = [], cv2.grabCut
    monkeypatch.setattr(cv2, "grabCut", lambda x, *rest: shapes.append(x.shape) or grab_cut(x, *rest))
    result = sand_paint(PHOTO.resize((4000, 3000)), SandSettings("instant"))
    assert result.size == (4000, 3000) and shapes == [(240, 320, 3)]
    assert np.abs(np.diff(get_luma(result.crop((0, 0, 200, 200))), 2)).mean() > 3


@given(st.integers(1, 300), st.integers(1, 300), st.integers(32, 200))
def test_output_size_equals_input_size(width, height, size):
    result = sand_paint(PHOTO.resize((width, height)), SandSettings("instant", size=size))
    assert result.size == (width, height)


@pytest.mark.parametrize("side", [5, 9, 13])
def test_smoothing_is_closing_then_opening(side):
    x, square = torch.tensor(np.asarray(PHOTO)).permute(2, 0, 1)[None].float(), torch.ones(side, side)
    expected = kornia.morphology.opening(kornia.morphology.closing(x, square), square)
    assert np.array_equal(apply_closing_and_opening(np.asarray(PHOTO), side), expected[0].permute(1, 2, 0))


@pytest.mark.parametrize("kind", ["sobel", "canny", "xdog"])
def test_each_detector_marks_only_the_outline(kind):
    smooth = Image.fromarray(np.where(TRUE_MASK, 220, 60).astype(np.uint8)).convert("RGB")
    edges = build_layers(prepare_scene(smooth, SandSettings("instant")), Edges(kind), INSTANT.blend).edges[0]
    marked = np.flatnonzero(edges[277] > 0.5) * 160 / 740
    assert (
        marked.min() < 53
        and marked.max() > 113
        and (np.minimum(abs(marked - 50), abs(marked - 116)) < 3).all()
    )


def test_hed_runs_from_a_named_file(run_command, tiny_sand_overrides, tmp_path):
    state = HED().state_dict()
    assert {"moduleVggTwo.3.weight", "moduleScoreFiv.bias", "moduleCombine.0.weight"} <= set(state)
    torch.save(state, tmp_path / "hed.pytorch")
    run_command(
        "sandpaint",
        *tiny_sand_overrides,
        "method=instant",
        "edges=hed",
        "edges.weights=hed.pytorch",
        "output=hed",
    )
    run_command("sandpaint", *tiny_sand_overrides, "method=instant")
    assert read_image(tmp_path / "hed/a.png") != read_image(tmp_path / "out/a.png")


def test_mask_is_independent_of_image_mode(tmp_path):
    indexed = Image.fromarray(TRUE_MASK.astype(np.uint8) * 3).convert("P")
    indexed.putpalette([255, 255, 255, 0, 0, 0, 0, 0, 0, 0, 0, 90])
    cut_out = Image.merge("LA", [Image.new("L", MASK.size), MASK])
    variants = [
        MASK,
        MASK.convert("1"),
        MASK.convert("RGB"),
        MASK.convert("RGBA"),
        MASK.convert("P"),
        indexed,
        cut_out,
    ]
    for variant in (
        *variants,
        Image.fromarray(TRUE_MASK.astype(np.uint8)),
        Image.fromarray(TRUE_MASK.astype(np.uint16)),
    ):
        variant.save(tmp_path / "mask.png")
        assert np.array_equal(read_mask(tmp_path / "mask.png"), TRUE_MASK)


def test_directory_matches_masks_by_name_and_continues_after_a_missing_one(
    run_command, assert_command_fails, tmp_path
):
    for directory, image, names in ("in", PHOTO, ["a.jpg", "b.png"]), ("masks", MASK, ["b.png"]):
        (tmp_path / directory).mkdir()
        for name in names:
            image.save(tmp_path / directory / name)
    settings = "input=in", "mask=masks", "method=instant", "size=160"
    assert "no mask named a" in run_command("sandpaint", *settings, code=1).err
    assert np.array_equal(read_image(tmp_path / "out/b.png"), sand_paint(PHOTO, INSTANT, mask=TRUE_MASK))
    assert "is an input" in assert_command_fails("sandpaint", *settings, "output=masks", "overwrite=true")


@pytest.mark.parametrize(
    "setting, expected_text",
    [
        ("rect=[10,10,0,5]", "is empty"),
        ("rect=[500,10,20,20]", "outside the 160x120 image"),
        ("rect=1,2,3,4", "rect=[1,2,3,4]"),
        ("rect=[1,2,3]", "[x,y,width,height]"),
        ("mask=nothing.png", "nothing.png"),
        ("style=gold", "amber, sepia"),
        ("method=best", "lightbox"),
        ("edges=hed", "edges.weights=FILE"),
        ("blend=[1,2]", "five weights"),
        ("size=5", "size must be"),
        ("output_size=16001", "from 16 to 16000"),
        ("dpi=0", "dpi must be"),
        ("animate=avi", "expected mp4, true or false"),
        ("duration=0", "duration must be"),
        ("duration=5", "needs animate"),
        ("fps=24", "needs animate=mp4"),
        ("vgg.weights=nobody/nothing", "vgg.weights=FILE"),
        ("output=.", "is an input"),
    ],
)
def test_invalid_setting_prints_one_error_line(
    assert_command_fails, tiny_sand_overrides, setting, expected_text
):
    overrides = *tiny_sand_overrides, "subject.kind=color", setting
    assert expected_text in assert_command_fails("sandpaint", *overrides)
