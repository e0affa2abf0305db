"""Zoom, pan, comparison and the rect, by mouse, touch and keyboard."""

import io

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.web.studio_driver import TabDriver, compute_max_difference

TILES_ARE_LOADED = "!document.querySelector('.leaflet-pan-anim, .leaflet-tile:not(.leaflet-tile-loaded)')"
MAP_IS_STILL = f"() => new Promise((resolve) => setTimeout(() => resolve({TILES_ARE_LOADED}), 150))"


def capture_strip(tab):
    """Return a strip of the viewer's pixels that no control covers."""
    tab.wait_until(lambda: tab.page.evaluate(MAP_IS_STILL))
    box = tab.locator(".map").bounding_box()
    clip = {"x": box["x"] + 8, "y": box["y"] + box["height"] / 3, "width": box["width"] - 16, "height": 8}
    return np.asarray(Image.open(io.BytesIO(tab.page.screenshot(clip=clip))).convert("RGB"), int)


def read_zoom_percent(tab):
    return int(tab.locator(".zoom-level").inner_text().removesuffix("%"))


def drag_mouse(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=3)
    page.mouse.up()


def drag_fingers(page, starts, ends):
    session = page.context.new_cdp_session(page)
    for index, positions in enumerate(np.linspace(starts, ends, 4).tolist()):
        points = [{"x": x, "y": y, "id": finger} for finger, (x, y) in enumerate(positions)]
        session.send(
            "Input.dispatchTouchEvent",
            {"type": "touchMove" if index else "touchStart", "touchPoints": points},
        )
    page.wait_for_timeout(100)
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def test_scroll_zooms_and_pans_with_both_images_in_step(photo_tab, tmp_path):
    page, wipe = photo_tab.page, photo_tab.locator(".wipe")
    page.set_viewport_size({"width": 900, "height": 520})
    blocks = np.random.default_rng(0).integers(0, 256, (6, 128, 3), np.uint8)
    Image.fromarray(blocks).resize((5120, 240), Image.Resampling.BICUBIC).save(tmp_path / "scroll.png")
    photo_tab.get_control("strength").fill("0")  # The result then equals the source.
    photo_tab.load_files(tmp_path / "scroll.png")
    expect(photo_tab.result_images.first).to_be_visible()
    assert read_zoom_percent(photo_tab) / 100 * 240 > photo_tab.locator(".map").bounding_box()["height"] / 2

    def zoom_by_wheel():
        page.mouse.move(500, 150)
        page.mouse.wheel(0, -60)

    actions = [
        (lambda: drag_mouse(page, (400, 150), (700, 150)), 0),
        (lambda: drag_fingers(page, [(400, 150)], [(700, 150)]), 0),
        (lambda: photo_tab.locator(".map").press("ArrowLeft"), 0),
        (zoom_by_wheel, 1),
        (lambda: photo_tab.locator(".map").press("-"), -1),
        (lambda: drag_fingers(page, [(450, 150), (550, 150)], [(400, 150), (600, 150)]), 1),
        (lambda: photo_tab.locator(".zoom-out").click(), -1),
    ]
    wipe.fill("0")
    previous_result = capture_strip(photo_tab)
    for index, (action, expected_zoom_direction) in enumerate(actions):
        previous_zoom = read_zoom_percent(photo_tab)
        action()
        result = capture_strip(photo_tab)
        assert np.sign(read_zoom_percent(photo_tab) - previous_zoom) == expected_zoom_direction, index
        assert np.abs(result - previous_result).mean() > 10, index
        previous_result = result
    wipe.fill("100")
    assert compute_max_difference(capture_strip(photo_tab), previous_result) <= 4
    photo_tab.locator(".zoom-fit").click()
    assert read_zoom_percent(photo_tab) == 11


def test_divider_moves_by_keyboard_and_mouse_and_shows_focus(photo_tab, studio_images):
    page, wipe = photo_tab.page, photo_tab.locator(".wipe")
    photo_tab.load_files(studio_images / "a.png")
    expect(photo_tab.result_images.first).to_be_visible()
    outline_script = "(divider) => getComputedStyle(divider, '::after').outlineStyle"
    assert photo_tab.locator(".divider").evaluate(outline_script) == "none"
    photo_tab.locator(".map").press("Tab")
    expect(wipe).to_be_focused()
    assert photo_tab.locator(".divider").evaluate(outline_script) == "solid"
    halves = capture_strip(photo_tab)
    wipe.press("End")
    source, middle = capture_strip(photo_tab), halves.shape[1] // 2
    assert compute_max_difference(halves[:, : middle - 8], source[:, : middle - 8]) == 0
    assert np.abs(halves - source)[:, middle + 8 :].mean() > 5

    wipe.fill("50")
    box = photo_tab.locator(".map").bounding_box()
    drag_mouse(page, *((box["x"] + box["width"] * x, box["y"] + box["height"] / 2) for x in (0.5, 0.25)))
    expect(wipe).to_have_value("25")


def test_subject_is_boxed_by_keyboard_mouse_and_touch(sand_tab, studio_images):
    page = sand_tab.page
    sand_tab.load_files(studio_images / "a.png")
    sand_tab.wait_for_preview()
    box = sand_tab.result_images.bounding_box()

    def locate_pixel(x, y):
        return box["x"] + box["width"] * x / 160, box["y"] + box["height"] * y / 120

    sand_tab.locator(".edit-rect").press("Enter")
    for key in "Shift+ArrowRight", "Shift+ArrowRight", "Shift+ArrowDown", "Tab":
        page.keyboard.press(key)
    with page.expect_request(lambda request: (request.post_data_json or {}).get("rect") == [2, 1, 157, 119]):
        page.keyboard.press("Shift+ArrowLeft")
    drag_mouse(page, locate_pixel(120, 100), locate_pixel(40, 20))
    assert sand_tab.read_rect() == [40, 20, 80, 80]
    drag_mouse(page, locate_pixel(120, 100), locate_pixel(130, 90))  # Starts on a handle.
    assert sand_tab.read_rect() == [40, 20, 90, 70]
    drag_fingers(page, [locate_pixel(60, 40)], [locate_pixel(100, 110)])
    assert sand_tab.read_rect() == [60, 40, 40, 70]
    sand_tab.locator(".reset-rect").click()
    expect(sand_tab.locator(".rect-outline")).to_have_count(0)


@pytest.mark.parametrize(("width", "height"), [(375, 660), (740, 360)])
def test_phone_shows_image_progress_and_download(page, studio, studio_images, width, height):
    page.set_viewport_size({"width": width, "height": height})
    tab = TabDriver(page, studio, "sand")
    tab.load_files(studio_images / "a.png")
    tab.wait_for_preview()
    assert tab.result_images.bounding_box()["width"] > 270
    polls = tab.hold_requests("**/api/jobs/*")
    tab.start_task()
    for selector in "progress", ".cancel":
        expect(tab.get_task("image", selector)).to_be_in_viewport(ratio=1)
    tab.wait_until(lambda: polls)
    page.unroute("**/api/jobs/*")
    expect(tab.get_task("image", ".download")).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") == width
