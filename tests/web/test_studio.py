"""The studio's results equal those of the Python API."""

import dataclasses
import io
import re
import subprocess
import sys
import zipfile

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from playwright.sync_api import expect

import painting2photo
from painting2photo.config.sand import MAX_OUTPUT_SIDE, Edges, SandSettings, Subject
from painting2photo.data.builtin import draw_scene
from painting2photo.inference.catalog import list_pretrained_models
from painting2photo.io.reader import read_image
from painting2photo.sand.layers import build_layers
from painting2photo.sand.pipeline import prepare_scene
from painting2photo.web.studio.pyramid import ImagePyramid
from painting2photo.web.studio.sand import compute_edge_threshold
from tests.web.studio_driver import TabDriver, compute_max_difference


def test_models_are_listed_with_the_default_selected(page, studio):
    tab, pretrained_models = TabDriver(page, studio, "photo"), list_pretrained_models()
    expect(tab.get_control("model")).to_have_value("auto")
    names = tab.locator("[name=model] option").all_inner_texts()
    assert sorted(names) == sorted([*pretrained_models, "run: <b>mine", "run: damaged"])


def test_translation_matches_python_api(photo_tab, studio_runs, tmp_path):
    painting = draw_scene((0, 0), 420, 60, ink=True)
    painting.save(tmp_path / "山水.tif", dpi=(300, 300))
    photo_tab.load_files(tmp_path / "山水.tif")
    name, result = photo_tab.download_image()
    assert re.fullmatch(r"山水-photo-b_mine-\w{6}\.png", name)
    assert compute_max_difference(result, painting2photo.load(studio_runs / "<b>mine")(painting)) <= 1
    assert result.info["dpi"] == pytest.approx((300, 300), abs=0.1)

    rect = [40, 10, 200, 40]
    photo_tab.type_rect(rect)
    photo_tab.get_control("crop").check()
    photo_tab.get_control("strength").fill("0.5")
    expect(photo_tab.locator(".slider output")).to_have_text("50%")
    cropped_name, cropped = photo_tab.download_image()
    expected = painting2photo.load(studio_runs / "<b>mine", strength=0.5, crop=True, rect=rect)(painting)
    assert cropped_name != name and compute_max_difference(cropped, expected) <= 1


def test_unreadable_uploads_report_their_cause(photo_tab, tmp_path):
    image = Image.new("RGB", (20, 20))
    image.save(tmp_path / "album.tif", save_all=True, append_images=[image])
    (tmp_path / "<i>notes.jpg").write_text("not an image")
    (tmp_path / "empty").mkdir()
    photo_tab.load_files(tmp_path / "<i>notes.jpg")
    expect(photo_tab.alert).to_have_text("cannot read <i>notes.jpg: not an image, or damaged")
    photo_tab.load_files(tmp_path / "album.tif")
    expect(photo_tab.alert).to_contain_text("album.tif has 2 pages")
    photo_tab.drop_paths(".viewer", tmp_path / "empty")
    expect(photo_tab.locator(".input-error")).to_have_text("The dropped directory holds no images.")


def test_sand_painting_matches_python_api(sand_tab, studio_images):
    photo, style, rect = studio_images / "a.png", studio_images / "b.jpg", [16, 8, 112, 100]
    sand_tab.load_files(photo)
    sand_tab.wait_for_preview()
    sand_tab.start_task()
    first_name, result = sand_tab.download_image()
    config = SandSettings(size=96, subject=Subject(kind="color"))
    assert compute_max_difference(result, painting2photo.sand_paint(photo, config)) <= 1
    assert result.info["dpi"] == pytest.approx((240, 240), abs=0.1)

    sand_tab.type_rect(rect)
    sand_tab.get_control("styleImage").set_input_files(style)
    sand_tab.get_control("grain").fill("0.5")
    sand_tab.get_control("dpi").fill("100")
    sand_tab.get_control("printSize").fill("500")
    sand_tab.get_control("printSize").press("Tab")
    expect(sand_tab.locator(".print-size")).to_contain_text(f"is {int(MAX_OUTPUT_SIDE / 100 * 2.54)} cm")
    sand_tab.get_control("printSize").fill("7.62")
    sand_tab.get_control("printSize").press("Tab")
    expect(sand_tab.locator(".print-size")).to_contain_text("300 × 225")  # noqa: RUF001
    sand_tab.start_task()
    name, result = sand_tab.download_image()
    config = dataclasses.replace(config, style=str(style), grain=0.5, output_size=300, dpi=100)
    assert compute_max_difference(result, painting2photo.sand_paint(photo, config, rect=rect)) <= 1
    assert result.info["dpi"] == pytest.approx((100, 100), abs=0.1)
    assert first_name.startswith("a-sand-amber-") and name.startswith("a-sand-b-")


def test_each_sand_control_changes_the_preview(sand_tab, studio_images):
    def read_preview():
        sand_tab.wait_for_preview()
        return sand_tab.result_images.evaluate(
            "async (image) => [...await (await fetch(image.src)).bytes()].join()"
        )

    sand_tab.load_files(studio_images / "a.png")
    previews = [read_preview()]
    sand_tab.type_rect([16, 8, 112, 100])
    previews.append(read_preview())
    for name, value in ("simplification", "0.5"), ("emphasis", "0.1"), ("grain", "0"):
        sand_tab.get_control(name).fill(value)
        previews.append(read_preview())
    assert len(set(previews)) == len(previews)
    expect(sand_tab.locator(".slider output")).to_have_text(["50%", "10%", "0%"])


@pytest.mark.parametrize("seed", range(3))
def test_simplification_never_adds_lines(seed):
    config = SandSettings(method="instant", size=200)
    noise = np.random.default_rng(seed).integers(0, 256, (30, 40, 3), np.uint8)
    photo = Image.blend(
        draw_scene((seed, 0), 200, 150, ink=False), Image.fromarray(noise).resize((200, 150)), 0.5
    )
    scene = prepare_scene(photo, config, [40, 30, 120, 90])
    thresholds = [compute_edge_threshold(scene, value) for value in (0, 0.05, 0.1, 0.5, 1)]
    amounts = [
        build_layers(scene, Edges(threshold=value), config.blend).blend_edges().sum() for value in thresholds
    ]
    assert amounts == sorted(amounts, reverse=True) and amounts[-1] < amounts[0] / 2


def test_video_has_the_requested_duration(sand_tab, tmp_path):
    draw_scene((0, 0), 320, 40, ink=False).save(tmp_path / "strip.png")
    sand_tab.load_files(tmp_path / "strip.png")
    sand_tab.get_control("duration").fill("1")
    sand_tab.get_control("duration").press("Tab")
    sand_tab.start_task("video")
    name, path = sand_tab.download_file("video")
    with av.open(path) as container:
        assert name.endswith(".mp4") and container.streams.video[0].frames == 30


def test_dropped_directory_downloads_as_zip(photo_tab, studio_images, studio_runs):
    photo_tab.drop_paths(".viewer", studio_images)
    expect(photo_tab.locator(".file-strip button")).to_have_text(["a.png", "b.jpg", "a.png"])
    photo_tab.start_task("archive")
    translate = painting2photo.load(studio_runs / "<b>mine")
    with zipfile.ZipFile(photo_tab.download_file("archive")[1]) as archive:
        names = archive.namelist()
        assert len(set(names)) == 3 and names[1].endswith(".jpg")
        for name, source in (names[0], "a.png"), (names[2], "more/a.png"):
            result = Image.open(io.BytesIO(archive.read(name)))
            assert compute_max_difference(result, translate(read_image(studio_images / source))) <= 1


def test_zip_counts_only_readable_files(sand_tab, studio_images):
    sand_tab.load_files(*(studio_images / name for name in ("a.png", "notes.txt", "b.jpg")))
    expect(sand_tab.get_task("archive", ".start")).to_have_text("Make a ZIP of 2 of 3 files")
    sand_tab.start_task()
    sand_tab.start_task("archive")
    sand_tab.locator(".file-strip button").last.click()
    expect(sand_tab.caption).to_contain_text("b.jpg")
    with zipfile.ZipFile(sand_tab.download_file("archive")[1]) as archive:
        assert [Image.open(archive.open(name)).size for name in archive.namelist()] == [(160, 120), (90, 120)]
    sand_tab.locator(".file-strip button").first.click()
    expect(sand_tab.caption).to_contain_text("the full painting")


@given(st.integers(300, 999), st.floats(0, 0.5), st.floats(0.25, 0.5), st.integers(8, 300))
def test_tile_shows_its_box_at_every_level(width, left, box_width, tile_width):
    ramp = np.linspace(0, 255, width).round().astype(np.uint8)
    pyramid = ImagePyramid(Image.fromarray(np.tile(ramp, (333, 1))).convert("RGB"))
    tile = Image.open(io.BytesIO(pyramid.render_tile((left, 0, left + box_width, 1), (tile_width, 8))))
    expected = 255 * (left + box_width * (np.arange(tile_width) + 0.5) / tile_width)
    assert compute_max_difference(np.asarray(tile)[4, :, 0], expected.round()) <= 4


def test_server_starts_without_torch():
    modules = "painting2photo.studio, painting2photo.web.studio.server"
    code = f"import sys, {modules}; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("setting", ["runs", "collection"])
def test_missing_directory_is_rejected(assert_command_fails, setting):
    assert f"{setting}=nowhere is not a directory" in assert_command_fails("studio", f"{setting}=nowhere")
