"""The studio that its tests share, and their input files."""

import shutil

import pytest

from painting2photo.data.builtin import draw_scene
from painting2photo.inference.model_file import TrainedModel, save_model
from painting2photo.networks.generators import build_generator
from tests.web.studio_driver import TabDriver, run_studio


@pytest.fixture(scope="session")
def studio_runs(tmp_path_factory):
    """A runs directory with a tiny model in `<b>mine`, and a damaged one in `damaged`."""
    runs = tmp_path_factory.mktemp("runs")
    architecture = {"kind": "resnet", "width": 4, "blocks": 1}
    model = TrainedModel({"to_photo": build_generator(architecture)}, architecture, 32)
    save_model(model, runs / "<b>mine/model.safetensors")
    (runs / "damaged").mkdir()
    (runs / "damaged/model.safetensors").write_text("not a model")
    return runs


@pytest.fixture(scope="session")
def studio(tmp_path_factory, studio_runs):
    with run_studio(
        tmp_path_factory.mktemp("studio"), f"runs={studio_runs}", "size=96", "subject.kind=color"
    ) as studio:
        yield studio


@pytest.fixture(scope="session")
def studio_images(tmp_path_factory):
    """A directory with a.png, b.jpg and more/a.png, and files that are not images."""
    directory = tmp_path_factory.mktemp("images")
    (directory / "more").mkdir()
    draw_scene((0, 0), 160, 120, ink=False).save(directory / "a.png", dpi=(240, 240))
    draw_scene((0, 1), 90, 120, ink=False).save(directory / "b.jpg")
    draw_scene((0, 2), 100, 100, ink=False).save(directory / "more/a.png")
    shutil.copy(directory / "b.jpg", directory / ".hidden.jpg")
    (directory / "notes.txt").write_text("not an image")
    return directory


@pytest.fixture
def photo_tab(page, studio):
    tab = TabDriver(page, studio, "photo")
    tab.get_control("model").select_option("run: <b>mine")
    return tab


@pytest.fixture
def sand_tab(page, studio):
    return TabDriver(page, studio, "sand")
