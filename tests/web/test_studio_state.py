"""The page matches the last choice, and the studio stops cleanly."""

import signal
import sys

import pytest
from playwright.sync_api import expect

from tests.web.studio_driver import TabDriver, run_studio


def start_long_video(tab):
    """Start a job that would take minutes, and wait until it writes frames."""
    tab.get_control("duration").fill("600")
    tab.get_control("duration").press("Tab")
    tab.start_task("video")
    bar = tab.get_task("video", "progress")
    tab.wait_until(lambda: bar.evaluate("(bar) => bar.value") > 0.1001)


@pytest.mark.parametrize("choice", ["images", "styleImage"])
def test_new_choice_cancels_render(sand_tab, studio_images, choice):
    sand_tab.load_files(studio_images / "a.png")
    sand_tab.wait_for_preview()
    polls = sand_tab.hold_requests("**/api/jobs/*")
    sand_tab.start_task()
    sand_tab.wait_until(lambda: polls)
    late_response = polls[0].fetch()
    while not late_response.json()["result"]:
        late_response = polls[0].fetch()

    sand_tab.get_control(choice).set_input_files(studio_images / "b.jpg")
    deletion = "DELETE", polls[0].request.url
    sand_tab.wait_until(lambda: deletion in [(route.request.method, route.request.url) for route in polls])
    with sand_tab.page.expect_request_finished(lambda request: request == polls[0].request):
        polls[0].fulfill(response=late_response)
    sand_tab.page.unroute("**/api/jobs/*")
    sand_tab.wait_for_preview()
    expect(sand_tab.get_task("image", ".start")).to_be_visible()
    expect(sand_tab.locator(".download:visible")).to_have_count(0)
    expect(sand_tab.result_images).to_contain_class("preview")


def test_cancel_button_stops_job_and_deletes_its_file(sand_tab, studio, studio_images):
    sand_tab.load_files(studio_images / "a.png")
    sand_tab.wait_for_preview()
    earlier_files = set(studio.list_stored_files())
    start_long_video(sand_tab)
    assert set(studio.list_stored_files()) - earlier_files
    sand_tab.start_task()
    expect(sand_tab.get_task("image", "[role=status]")).to_have_text("Waiting for an earlier job")
    sand_tab.get_task("video", ".cancel").click()
    expect(sand_tab.get_task("video", ".start")).to_be_focused()
    sand_tab.download_image()
    assert [path.suffix for path in set(studio.list_stored_files()) - earlier_files] == [".png"]


def test_slow_upload_does_not_replace_later_one(photo_tab, studio_images):
    photo_tab.load_files(studio_images / "more/a.png")
    expect(photo_tab.result_images.first).to_be_visible()
    uploads = photo_tab.hold_requests("**/api/files?name=a.png")
    photo_tab.load_files(studio_images / "a.png")
    expect(photo_tab.get_task("upload", "[role=status]")).to_have_text("Uploading a.png")
    expect(photo_tab.get_task("upload", "progress")).to_be_visible()
    expect(photo_tab.locator(".map img, .download:visible")).to_have_count(0)

    photo_tab.wait_until(lambda: uploads)
    with photo_tab.page.expect_event("requestfailed", lambda request: "name=a.png" in request.url):
        photo_tab.load_files(studio_images / "b.jpg")
    name, result = photo_tab.download_image()
    assert name.startswith("b-photo-") and result.size == (90, 120)


def test_failed_model_clears_previous_result(photo_tab, studio_images):
    photo_tab.load_files(studio_images / "a.png")
    expect(photo_tab.result_images.first).to_be_visible()
    photo_tab.get_control("model").select_option("run: damaged")
    expect(photo_tab.alert).to_contain_text("damaged")
    expect(photo_tab.result_images).to_have_count(0)
    expect(photo_tab.locator(".download:visible")).to_have_count(0)


def test_same_file_loads_again(photo_tab, studio_images):
    for selector, name in (".drop", "a.png"), (".viewer", "b.jpg"), (".drop", "a.png"):
        photo_tab.drop_paths(selector, studio_images / name)
        expect(photo_tab.caption).to_contain_text(name)
    photo_tab.load_files(studio_images / "b.jpg")
    expect(photo_tab.caption).to_contain_text("b.jpg")
    expect(photo_tab.get_control("images")).to_have_value("")


def test_render_survives_translations_and_taps(photo_tab, studio, studio_images):
    page, earlier_files = photo_tab.page, set(studio.list_stored_files())
    sand_tab = TabDriver(page, studio, "sand")
    sand_tab.load_files(studio_images / "a.png")
    sand_tab.start_task()
    expect(sand_tab.caption).to_contain_text("the full painting")
    sand_tab.locator(".map").tap()
    sand_tab.locator(".edit-rect").click()
    sand_tab.locator(".map").tap()

    photo_tab = TabDriver(page, studio, "photo")
    photo_tab.get_control("model").select_option("landscape")
    photo_tab.load_files(studio_images / "b.jpg")
    expect(photo_tab.caption).to_contain_text("translated")
    photo_tab.get_control("strength").evaluate(
        """async (slider) => {
          for (let index = 0; index < 45; index++) {
            slider.value = (index % 20) / 20;
            slider.dispatchEvent(new Event("change"));
            await new Promise((resolve) => setTimeout(resolve, 20));
          }
        }"""
    )
    expect(photo_tab.caption).to_contain_text("translated")
    assert TabDriver(page, studio, "sand").download_image()[1].size == (160, 120)
    # Two uploads and their current results remain, until the page is left.
    photo_tab.wait_until(lambda: len(set(studio.list_stored_files()) - earlier_files) == 4)
    page.reload()
    photo_tab.wait_until(lambda: not set(studio.list_stored_files()) - earlier_files)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("signal_name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_signal_ends_render_and_removes_images(page, studio_images, tmp_path, signal_name):
    signal_number = signal.Signals[signal_name]
    original_handler = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # The tests may run under nohup.
    try:
        with run_studio(tmp_path, "size=64", "subject.kind=color") as studio:
            tab = TabDriver(page, studio, "sand")
            tab.load_files(studio_images / "a.png")
            start_long_video(tab)
            assert studio.list_stored_files()
            studio.process.send_signal(signal_number)
            assert studio.process.wait(10) == 128 + signal_number
    finally:
        signal.signal(signal.SIGHUP, original_handler)
    assert not list(studio.temporary_directory.glob("painting2photo-studio-*"))
    expect(tab.alert).to_contain_text("The studio does not answer")
