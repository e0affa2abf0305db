"""Weight downloads, regions, labels, masks and search, on tiny networks and a local stand-in for the hub."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import torch
from PIL import Image
from playwright.sync_api import expect
from safetensors.torch import load_file, save

from tests.analysis.test_analyze import draw_disc, model_files  # noqa: F401
from tests.search.conftest import network_files  # noqa: F401
from tests.web.studio_driver import TIMEOUT_SECONDS, TabDriver, run_studio

HUB_CHUNK_BYTES = 10 * 2**20
"""The hub client reports progress in chunks of this size."""


@pytest.fixture(scope="module")
def hub(model_files):  # noqa: F811
    """Serves the tiny DINOv2 under any name, and stalls after one chunk until `resume` is set."""
    tensors = load_file(Path(model_files["genre_probe"]).with_name("dinov2.safetensors"))
    content = save(tensors | {"padding": torch.zeros(2 * HUB_CHUNK_BYTES, dtype=torch.uint8)})

    class WeightsHandler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(200)
            for name, value in ("Content-Length", len(content)), ("ETag", "1"), ("X-Repo-Commit", "0" * 40):
                self.send_header(name, str(value))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(content[: HUB_CHUNK_BYTES + 1])
            server.resume.wait(TIMEOUT_SECONDS)
            self.wfile.write(content[HUB_CHUNK_BYTES + 1 :])

    with ThreadingHTTPServer(("127.0.0.1", 0), WeightsHandler) as server:
        server.resume = threading.Event()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def network_studio(tmp_path_factory, hub, model_files, network_files, studio_runs, studio_images):  # noqa: F811
    directory = tmp_path_factory.mktemp("network_studio")
    analysis_settings = model_files | {"backbone": "stand-in/dinov2", "view": "raw"}
    overrides = [
        *(f"+analysis.{key}={value}" for key, value in analysis_settings.items()),
        *(f"+search.{key}={value}" for key, value in (network_files | {"view": "raw"}).items()),
        *(f"runs={studio_runs}", f"collection={studio_images}", "size=64", "subject.kind=color"),
    ]
    environment = {
        "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
        "HF_HUB_CACHE": str(directory / "hub"),
        "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1",
        "HF_HUB_OFFLINE": "0",
        "NO_PROXY": "127.0.0.1",
    }
    with run_studio(directory, *overrides, **environment) as studio:
        yield studio


def test_download_shows_progress_then_regions_and_labels_appear(page, network_studio, hub, tmp_path):
    draw_disc("red", (160, 128), radius=44).save(tmp_path / "bird.png")
    tab = TabDriver(page, network_studio, "photo")
    tab.get_control("model").select_option("run: <b>mine")
    tab.get_control("regions").select_option("true")
    tab.load_files(tmp_path / "bird.png")
    expect(tab.get_task("image", "[role=status]")).to_contain_text("Downloading stand-in/dinov2, once: 10 of")
    assert 0.4 < tab.get_task("image", "progress").evaluate("(bar) => bar.value") < 0.5

    sand_tab = TabDriver(page, network_studio, "sand")
    sand_tab.load_files(tmp_path / "bird.png")
    sand_tab.start_task()
    assert sand_tab.download_image()[1].size == (160, 128)
    hub.resume.set()
    assert TabDriver(page, network_studio, "photo").download_image()[1].size == (160, 128)

    tab.start_task("analysis")
    expect(tab.locator(".analysis p")).to_contain_text(["Genrebird", "Motifred"])
    mask_box, image_box = tab.locator("path.bird").bounding_box(), tab.locator(".map").bounding_box()
    for start, length in ("x", "width"), ("y", "height"):
        center = mask_box[start] + mask_box[length] / 2
        assert center == pytest.approx(image_box[start] + image_box[length] / 2, abs=30)
    tab.locator(".check.bird input").uncheck()
    expect(tab.locator("path.bird")).to_have_count(0)
    tab.locator(".check.bird input").check()
    tab.type_rect([0, 0, 80, 64])
    expect(tab.locator("path.bird, .analysis p")).to_have_count(0)


def test_search_ranks_collection_and_opens_a_match(page, network_studio, studio_images, tmp_path):
    original_bytes = (studio_images / "more/a.png").read_bytes()
    Image.open(studio_images / "more/a.png").save(tmp_path / "query.jpg", quality=95)
    photo_tab = TabDriver(page, network_studio, "photo")
    photo_tab.get_control("model").select_option("run: <b>mine")
    tab = TabDriver(page, network_studio, "search")
    tab.load_files(tmp_path / "query.jpg")
    tab.wait_for_outcome(tab.locator(".matches li").first)
    expect(tab.locator(".matches li")).to_have_count(3)
    expect(tab.locator(".matches span").first).to_have_text("more/a.png")
    tab.locator(".matches button").first.click()
    name, result = photo_tab.download_image()
    assert name.startswith("a-photo-") and result.size == (100, 100)
    file_count = len(network_studio.list_stored_files())
    page.reload()  # Deletes the query, the match's copy and its translation.
    tab.wait_until(lambda: len(network_studio.list_stored_files()) <= file_count - 3)
    assert (studio_images / "more/a.png").read_bytes() == original_bytes


def test_search_without_collection_names_the_setting(page, studio):
    expect(TabDriver(page, studio, "search").locator(".summary")).to_contain_text("collection=DIRECTORY")
