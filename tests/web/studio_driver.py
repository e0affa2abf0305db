"""A studio process, and the actions of a user on its page."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from playwright.sync_api import expect

from painting2photo.io.reader import read_image

TIMEOUT_SECONDS = 120
TAB_LABELS = {"photo": "Painting to photo", "sand": "Photo to sand", "search": "Search"}

expect.set_options(timeout=1000 * TIMEOUT_SECONDS)


class Studio(NamedTuple):
    process: subprocess.Popen
    url: str
    temporary_directory: Path

    def list_stored_files(self):
        return sorted(self.temporary_directory.glob("painting2photo-studio-*/*"))


@contextmanager
def run_studio(directory, *overrides, **environment):
    temporary_directory = directory / "tmp"
    temporary_directory.mkdir()
    command = [sys.executable, "-m", "painting2photo.studio", "port=0", "device=cpu", *overrides]
    environment = os.environ | {"TMPDIR": str(temporary_directory)} | environment
    with subprocess.Popen(
        command, cwd=directory, env=environment, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            yield Studio(process, process.stdout.readline().split()[1], temporary_directory)
        finally:
            process.terminate()


class TabDriver:
    """Opens the tab `name` on `page`, after loading `studio` if the page is blank."""

    def __init__(self, page, studio, name):
        if page.url == "about:blank":
            page.set_default_timeout(1000 * TIMEOUT_SECONDS)
            page.goto(studio.url)
            page.wait_for_selector("body:not([inert])")
        page.get_by_role("navigation").get_by_role("button", name=TAB_LABELS[name]).click()
        self.page, self.name = page, name
        self.locator = page.locator(f"#{name}").locator
        self.caption = self.locator(".caption")
        self.alert = self.locator("[role=alert]:visible")
        self.result_images = self.locator(".leaflet-after-pane img")

    def get_control(self, name):
        return self.locator(f"[name={name}]")

    def get_task(self, task, selector):
        return self.locator(f"[data-task={task}] {selector}")

    def load_files(self, *paths):
        self.get_control("images").set_input_files(paths)

    def drop_paths(self, selector, *paths):
        """Drop as the operating system does, which a directory needs."""
        box, session = self.locator(selector).bounding_box(), self.page.context.new_cdp_session(self.page)
        data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
        position = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
        # The drag target changes at the moment of the drop, as when a result appears under the pointer.
        for event_type, point in ("dragEnter", {"x": 1, "y": 1}), ("drop", position):
            session.send("Input.dispatchDragEvent", {"type": event_type, "data": data, **point})

    def wait_for_preview(self):
        expect(self.caption).to_contain_text("quick preview")

    def start_task(self, task="image"):
        self.get_task(task, ".start").click()

    def wait_for_outcome(self, locator):
        """Wait for `locator`, but fail at once with the page's error."""
        expect(locator.or_(self.alert).first).to_be_visible()
        assert not (errors := self.alert.all_inner_texts()), errors

    def download_file(self, task="image"):
        """Return the suggested name and the path."""
        self.wait_for_outcome(self.get_task(task, ".download:visible"))
        with self.page.expect_download() as download:
            self.get_task(task, ".download").click()
        return download.value.suggested_filename, download.value.path()

    def download_image(self):
        name, path = self.download_file()
        return name, read_image(path)

    def read_rect(self):
        return [int(self.get_control(name).input_value()) for name in ("x", "y", "width", "height")]

    def type_rect(self, rect):
        for name, value in zip(("x", "y", "width", "height"), rect, strict=True):
            self.get_control(name).fill(str(value))
            self.get_control(name).press("Tab")

    def hold_requests(self, pattern):
        """Return the list that receives the routes of matching requests, which wait to be continued."""
        routes = []
        self.page.route(pattern, lambda route: routes.append(route))
        return routes

    def wait_until(self, condition):
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not condition():
            assert time.monotonic() < deadline
            self.page.wait_for_timeout(20)


def compute_max_difference(first, second):
    return np.abs(np.asarray(first, int) - np.asarray(second, int)).max()
