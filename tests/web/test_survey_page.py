"""What a participant sees, in Chromium."""

import pytest
from PIL import Image
from playwright.sync_api import expect

from painting2photo.storage.survey_database import SurveyDatabase

expect.set_options(timeout=30_000)
IS_IMAGE_SHOWN = "document.querySelector('canvas').getContext('2d').getImageData(128, 128, 1, 1).data[3] > 0"
HIDE_PAGE = """() => {
  Object.defineProperty(document, "hidden", { value: true, configurable: true });
  document.dispatchEvent(new Event("visibilitychange"));
  delete document.hidden;
}"""
VIEWPORTS = (1366, 657), (390, 664), (320, 480), (844, 340), (568, 260)


@pytest.fixture(autouse=True)
def images(tmp_path):
    (tmp_path / "images").mkdir()
    for index in range(4):
        Image.new("RGB", (300, 200), "red").save(tmp_path / f"images/{index}.png")


def read_answers(tmp_path):
    with SurveyDatabase(tmp_path / "study/study.sqlite") as database:
        return database.read_answers()


def get_button(page, name):
    return page.get_by_role("button", name=name)


def wait_for_question(page, position, button_name="Real"):
    expect(page.locator("#position")).to_have_text(position)
    expect(get_button(page, button_name)).to_be_enabled()


def assert_trial_fits_viewports(page):
    for width, height in VIEWPORTS:
        page.set_viewport_size({"width": width, "height": height})
        for element in page.locator("canvas, #position, #question, #choices button").all():
            box = element.bounding_box()
            assert 0 <= box["x"] <= box["x"] + box["width"] <= width, (width, height, box)
            assert 0 <= box["y"] <= box["y"] + box["height"] <= height, (width, height, box)
        canvas = page.locator("canvas").bounding_box()
        assert min(canvas["width"], canvas["height"]) >= min(256, height - 20)


def test_timed_trials_survive_reload_restart_and_absence(start_server, page, tmp_path):
    process, url = start_server("survey", "real=images", "+methods.a=images", "trials=3", "practice=1")
    page.goto(url)
    get_button(page, "Start").dblclick()
    page.wait_for_function(IS_IMAGE_SHOWN)
    page.keyboard.press("f")  # During the exposure, so it must be ignored.
    wait_for_question(page, "Practice 1 of 1")
    assert not page.evaluate(IS_IMAGE_SHOWN)
    assert_trial_fits_viewports(page)
    get_button(page, "Real").dblclick()

    # An image that was seen before a reload, or before leaving the tab, is not asked about.
    wait_for_question(page, "1 of 6")
    page.reload()
    get_button(page, "Continue").click()
    wait_for_question(page, "2 of 6")
    page.evaluate(HIDE_PAGE)
    get_button(page, "Continue").click()

    # An answer that the server has not acknowledged survives closing the page.
    wait_for_question(page, "3 of 6")
    process.kill()
    process.wait()
    page.keyboard.press("ArrowLeft")
    expect(page.get_by_role("status")).to_contain_text("Waiting for the server")
    page.goto("data:,")
    start_server("survey", f"port={url.rpartition(':')[2]}")
    page.goto(url)
    get_button(page, "Continue").click()

    # So does one that a proxy rejects for a while.
    wait_for_question(page, "4 of 6")
    page.route("**/answers/*", lambda route: route.fulfill(status=404, body="No tunnel"), times=2)
    get_button(page, "Real").tap()
    for position in "5 of 6", "6 of 6":
        wait_for_question(page, position)
        page.keyboard.press("r")
    expect(page.get_by_text("Thank you")).to_be_visible()

    rows = read_answers(tmp_path)
    assert [row["answer"] for row in rows] == [1, None, None, 0, 1, 1, 1]
    assert {row["participant"] for row in rows} == {1}
    assert all(row["exposure_ms"] > 950 for row in rows if row["answer"] is not None)


def test_rating_at_shared_computer(start_server, page, tmp_path):
    page.clock.install()
    page.goto(start_server("survey", "protocol=rating", "+methods.a=images", "trials=2", "practice=0")[1])
    get_button(page, "Start").click()
    wait_for_question(page, "1 of 2", "weak")
    assert_trial_fits_viewports(page)
    get_button(page, "poor").click()
    wait_for_question(page, "2 of 2", "weak")
    page.clock.fast_forward("02:01")  # The first participant has left the page open.
    get_button(page, "new participant").click()

    get_button(page, "Start").click()
    get_button(page, "excellent").click()
    wait_for_question(page, "2 of 2", "weak")
    page.reload()
    get_button(page, "Continue").click()
    wait_for_question(page, "2 of 2", "weak")
    assert page.evaluate(IS_IMAGE_SHOWN)
    page.keyboard.press("2")
    get_button(page, "Next participant").click()
    expect(get_button(page, "Start")).to_be_visible()
    assert [(row["participant"], row["answer"]) for row in read_answers(tmp_path)] == [(1, 1), (2, 5), (2, 2)]
