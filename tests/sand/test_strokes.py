"""`method=strokes`, and print sizes."""

import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from painting2photo import Edges, SandSettings, Vgg, sand_paint
from painting2photo.config.sand import ignore_progress
from painting2photo.io.reader import read_image
from painting2photo.sand import rendering
from painting2photo.sand.pipeline import paint_scene, prepare_scene
from painting2photo.sand.rendering import SandShader, render_plan
from painting2photo.sand.strokes.brushes import Tool
from painting2photo.sand.strokes.paths import fit_strokes
from painting2photo.sand.strokes.stroke import StrokePlan
from painting2photo.sand.styles import load_style
from tests.sand.scenes import PHOTO, TRUE_MASK, get_luma

SMALL = SandSettings(size=160)
AMBER = load_style("amber")
LINE = np.linspace((20.0, 50.0), (180.0, 50.0), 9)


def paint_photo(size=PHOTO.size, report=ignore_progress, **changes):
    config = dataclasses.replace(SMALL, **changes)
    return paint_scene(prepare_scene(PHOTO, config, mask=TRUE_MASK), AMBER, config, size, report)


def create_stroke(tool, radius, path=LINE):
    (stroke,) = fit_strokes(path[None], tool, np.array([radius]), 1.0, np.random.default_rng(0))
    return stroke


def render_smooth_plan(plan, size):
    return render_plan(plan, SandShader(size, AMBER, 0, 0.001, 0), ignore_progress)


@pytest.mark.parametrize(
    "settings, expected",
    [
        ({}, "strokes"),
        ({"grain": 2, "size": 100, "device": "cpu"}, "strokes"),
        ({"iterations": [3]}, "lightbox"),
        ({"beta": 0}, "lightbox"),
        ({"alpha": 1}, "lightbox"),
        ({"vgg": Vgg("vgg16")}, "lightbox"),
        ({"vgg": Vgg(weights="file")}, "lightbox"),
        ({"method": "strokes", "beta": 3}, "strokes"),
    ],
)
def test_default_method_depends_on_transfer_settings(settings, expected):
    assert SandSettings(**settings).method == expected


def test_command_with_transfer_settings_runs_lightbox(run_command, create_vgg_weights, tmp_path):
    PHOTO.save(tmp_path / "a.png")
    overrides = "input=a.png", "size=32", "iterations=[2]", f"vgg.weights={create_vgg_weights('vgg16')}"
    run_command("sandpaint", *overrides)
    run_command("sandpaint", *overrides, "method=lightbox", "output=explicit")
    assert read_image(tmp_path / "out/a.png") == read_image(tmp_path / "explicit/a.png")


@pytest.mark.parametrize(
    "changes",
    [
        {"seed": 1},
        {"grain": 0},
        {"blend": [0, 0, 0, 0, 1]},
        {"edges": Edges("xdog")},
        {"edges": Edges(threshold=0.9)},
    ],
)
def test_result_is_repeatable_and_depends_on_each_setting(changes):
    assert paint_photo().image != paint_photo(**changes).image == paint_photo(**changes).image


def test_image_is_a_function_of_the_strokes_alone():
    painting = paint_photo(grain=0)
    assert render_smooth_plan(painting.plan, PHOTO.size).tobytes() == painting.image.tobytes()
    bare_glass = get_luma(render_smooth_plan(StrokePlan([], (120, 160)), PHOTO.size))
    assert bare_glass.min() > 190


def test_every_color_is_on_the_ramp_of_a_custom_style(tmp_path):
    gradient = Image.linear_gradient("L")
    Image.merge("RGB", [Image.new("L", gradient.size), gradient, gradient]).save(tmp_path / "teal.png")
    settings = SandSettings(style=str(tmp_path / "teal.png"), size=160)
    colors = np.asarray(sand_paint(PHOTO, settings, mask=TRUE_MASK)).reshape(-1, 3)
    assert set(map(tuple, colors)) <= set(map(tuple, load_style(settings.style).ramp))


@pytest.mark.parametrize("tool", [Tool.FINGER, Tool.NAIL])
def test_carving_clears_a_track_between_two_ridges(tool):
    stroke, thickness = create_stroke(tool, 6), np.ones((100, 200), np.float32)
    stroke.apply_footprint(thickness, stroke.rasterize_footprint(1, np.s_[0:100, 0:200]))
    profile = thickness[:, 100]
    assert profile[48:52].max() < 0.15 and profile[:47].max() > 1.4 and profile[53:].max() > 1.4
    assert 0.85 < profile[30:70].mean() < 1.05  # Most of the sand is moved, not removed.


@given(st.sampled_from(Tool), st.floats(0, 6.3), st.floats(-15, 15), st.floats(0.7, 12))
def test_footprint_lies_inside_its_bounds(tool, angle, sagitta, radius):
    s = np.linspace(-1, 1, 9)
    points = (40 * s + 1j * sagitta * (1 - s**2)) * np.exp(1j * angle) + (100 + 100j)
    stroke, region = create_stroke(tool, radius, np.stack([points.real, points.imag], 1)), np.s_[0:200, 0:200]
    footprint = np.abs(stroke.rasterize_footprint(1, region))
    assert footprint.max() > 0.1
    footprint[stroke.get_window(1, region)] = 0
    assert footprint.max() < 1e-3


def test_eyes_mouth_and_dark_clothing_are_drawn():
    photo, mask = Image.new("RGB", (560, 740), (12, 16, 12)), Image.new("L", (560, 740))
    for image, skin, cloth in (photo, (215, 165, 135), (10, 10, 14)), (mask, 255, 255):
        ImageDraw.Draw(image).ellipse((90, 330, 470, 1100), cloth)
        ImageDraw.Draw(image).ellipse((190, 110, 370, 350), skin)
    features = (235, 200, 255, 210), (305, 200, 325, 210), (250, 288, 310, 295)
    for box in features:
        ImageDraw.Draw(photo).ellipse(box, (60, 35, 30))
    result = sand_paint(photo, mask=np.asarray(mask))
    for left, top, right, bottom in features:
        feature = get_luma(result.crop((left + 4, top + 2, right - 4, bottom - 2))).mean()
        assert feature < get_luma(result.crop((left, bottom + 6, right, bottom + 16))).mean() - 100
    luma = get_luma(result)
    assert luma[660:730, 100:115].mean() < luma[660:730, 70:85].mean() - 80


def test_scene_without_subject_keeps_its_skyline():
    photo = Image.new("RGB", (300, 200), (200, 215, 235))
    ImageDraw.Draw(photo).polygon(
        [(0, 200), (0, 130), (110, 60), (200, 140), (300, 100), (300, 200)], (40, 60, 45)
    )
    result = sand_paint(photo, SandSettings(size=300), mask=np.zeros((200, 300)))
    assert np.mean((get_luma(result) < 110) == (get_luma(photo) < 110)) > 0.9


def test_large_render_matches_the_small_one_and_has_sharper_edges():
    plan = paint_photo().plan
    small, large = (render_smooth_plan(plan, size) for size in ((160, 120), (960, 720)))
    assert np.abs(get_luma(large.reduce(6)) - get_luma(small)).mean() < 4
    enlarged = small.resize(large.size, Image.Resampling.BICUBIC)
    large_slope, enlarged_slope = (np.abs(np.diff(get_luma(image))).max() for image in (large, enlarged))
    assert large_slope > 1.5 * enlarged_slope


def test_tiles_leave_no_seams(monkeypatch):
    expected = get_luma(paint_photo().image)
    monkeypatch.setattr(rendering, "TILE_SIDE", 37)
    assert np.abs(get_luma(paint_photo().image) - expected).max() <= 3


def measure_grain_width(side, dpi):
    """Return the lag, in pixels, at which the autocorrelation of a uniform layer falls below a half."""
    size = side, side
    shader = SandShader(size, AMBER, 1, rendering.compute_grain_fraction(size, dpi), 0)
    green = shader.shade_window(np.full((400, 400), 0.5, np.float32), np.s_[800:1200, 800:1200])[..., 1]
    noise = green - green.mean()
    correlations = [(noise * np.roll(noise, lag, 1)).mean() / noise.var() for lag in range(15)]
    return np.interp(-0.5, np.negative(correlations), range(15))


def test_grain_has_a_constant_physical_size():
    width = measure_grain_width(2000, 600)
    assert width > 2 and measure_grain_width(8000, 600) == pytest.approx(width, rel=0.1)
    assert measure_grain_width(2000, 1200) == pytest.approx(2 * width, rel=0.15)


def test_thin_sand_shows_single_grains():
    shader = SandShader((200, 200), AMBER, 1, 4 / 200, 0)
    green = shader.shade_window(np.full((200, 200), 0.03, np.float32), np.s_[0:200, 0:200])[80:120, 80:120, 1]
    assert np.median(green) >= AMBER.ramp[-4, 1] and 0.005 < np.mean(green < np.median(green) - 50) < 0.15


@pytest.mark.parametrize(
    "overrides, size, dpi",
    [
        (["output_size=400", "dpi=300"], (400, 300), 300),
        (["output_size=320"], (320, 240), 200),
        (["output_size=80", "dpi=150", "method=instant"], (80, 60), 150),
        ([], (160, 120), 100),
    ],
)
def test_command_writes_requested_size_and_resolution(run_command, tmp_path, overrides, size, dpi):
    PHOTO.save(tmp_path / "a.png", dpi=(100, 100))
    Image.fromarray(TRUE_MASK).save(tmp_path / "mask.png")
    run_command("sandpaint", "input=a.png", "mask=mask.png", "size=80", *overrides)
    result = Image.open(tmp_path / "out/a.png")
    assert result.size == size and result.info["dpi"] == pytest.approx((dpi, dpi), abs=0.1)


@given(st.integers(1, 200), st.integers(1, 200), st.integers(32, 100), st.integers(0, 9))
def test_any_shape_and_mask_gives_an_image_of_the_input_size(width, height, size, seed):
    rng = np.random.default_rng(seed)
    photo = Image.fromarray(rng.integers(0, 256, (height, width, 3), np.uint8))
    mask = rng.random((height, width)) < seed / 9
    assert sand_paint(photo, SandSettings(size=size, seed=seed), mask=mask).size == (width, height)


@pytest.mark.parametrize("method", ["strokes", "instant"])
def test_progress_sums_to_one(method):
    fractions = []
    paint_photo((800, 600), lambda fraction, _: fractions.append(fraction), method=method)
    assert sum(fractions) == pytest.approx(1)
