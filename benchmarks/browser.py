"""In headless Chromium: the survey's exposure, and how soon the studio's preview follows a slider.

python -m benchmarks.browser
"""

import shutil
import statistics
import tempfile
from pathlib import Path

from playwright.sync_api import Page, expect, sync_playwright

from benchmarks.timing import run_server
from painting2photo.data.builtin import draw_scene
from painting2photo.storage.survey_database import SURVEY_FILE_NAME, SurveyDatabase

TRIAL_COUNT = 10
MOVE_SLIDER = """async (value) => {
  const slider = document.querySelector("[name=simplification]");
  const preview = document.querySelector("img.preview");
  const start = performance.now();
  const loaded = new Promise((resolve) => preview.addEventListener("load", resolve, { once: true }));
  slider.value = value;
  slider.dispatchEvent(new Event("input"));
  await loaded;
  await new Promise(requestAnimationFrame);
  return performance.now() - start;
}"""
SLIDER_STEP_COUNT = 20


def measure_exposure(page: Page, directory: Path) -> None:
    sources = [f"{key}={directory / 'images'}" for key in ("real", "+methods.a")]
    overrides = *sources, f"trials={TRIAL_COUNT}", "practice=0", f"output={directory}", "port=0"
    with run_server("survey", *overrides) as (_, port):
        page.goto(f"http://127.0.0.1:{port}")
        page.click("#start")
        for trial in range(2 * TRIAL_COUNT):
            expect(page.locator("#position")).to_contain_text(f"{trial + 1} of")
            page.get_by_role("button", name="Real").click()
        page.wait_for_selector("#finished")
    with SurveyDatabase(directory / SURVEY_FILE_NAME) as database:
        times = [answer["exposure_ms"] for answer in database.read_answers()]
    print(f"exposure over {len(times)} trials: {min(times):.1f} to {max(times):.1f} ms")


def measure_preview_latency(page: Page, directory: Path) -> None:
    draw_scene((5, 0), 800, 600, ink=False).resize((4000, 3000)).save(directory / "photo.jpg")
    with run_server("studio", "port=0", "subject.kind=color") as (_, port):
        page.goto(f"http://127.0.0.1:{port}", wait_until="networkidle")
        page.click("[data-tab=sand]")
        page.set_input_files("#sand [name=images]", directory / "photo.jpg")
        page.wait_for_selector("img.preview")
        page.wait_for_function("[...document.images].every((image) => image.complete)")
        values = [step / SLIDER_STEP_COUNT for step in range(1, SLIDER_STEP_COUNT + 1)]
        times = [page.evaluate(MOVE_SLIDER, value) for value in values]
    print(f"preview of 12 megapixels: median {statistics.median(times):.0f} ms, worst {max(times):.0f} ms")


def main() -> None:
    with tempfile.TemporaryDirectory() as temporary_directory, sync_playwright() as playwright:
        directory = Path(temporary_directory)
        (directory / "images").mkdir()
        for index in range(TRIAL_COUNT):
            draw_scene((6, index), 256, 256, ink=False).save(directory / f"images/{index}.jpg")
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        measure_exposure(page, directory)
        measure_preview_latency(page, directory)


if __name__ == "__main__":
    main()
