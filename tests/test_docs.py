"""Every command and example in the docs runs, on tiny images and networks with random weights."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from safetensors.torch import save_file

from painting2photo.data.builtin import draw_scene
from painting2photo.features.dinov2 import DINOV2_SMALL
from tests.analysis.test_analyze import save_detector

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SURVEY_SCENE_COUNT = 12


def read_code_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


@pytest.fixture(scope="module")
def hub_files(tmp_path_factory, weights, create_vgg_weights):
    """Random weights in the shapes of the default downloads, by Hugging Face name."""
    import timm

    path = tmp_path_factory.mktemp("hub") / "dinov2.safetensors"
    torch.manual_seed(0)
    save_file(timm.create_model("vit_small_patch14_dinov2", init_values=0.1).state_dict(), path)
    return {
        DINOV2_SMALL: str(path),
        "timm/vgg16.tv_in1k": create_vgg_weights("vgg16"),
        "timm/resnet18.tv_in1k": str(weights["resnet"]),
    }


@pytest.fixture
def example_files(tmp_path, labeled_dataset, hub_files, monkeypatch):
    """The files that the docs name, and the files of examples/project."""
    monkeypatch.delenv("PAINTING2PHOTO_DATA", raising=False)
    monkeypatch.setattr("uvicorn.Server.run", lambda self, sockets: sockets[0].close())
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda name, file: hub_files.get(name))
    (tmp_path / "data").mkdir()
    for name in "flower", "bird", "landscape":
        (tmp_path / "data" / name).symlink_to(labeled_dataset)
    for name in "my_images/paintings", "my_images/photos":
        shutil.copytree(labeled_dataset / "testA", tmp_path / name)
    shutil.copytree(labeled_dataset / "trainA", tmp_path / "scans")
    for name in "photos", "out/dstn", "out/cyclegan", "out/paper", "out/plain":
        shutil.copytree(labeled_dataset / "testA", tmp_path / name)
    for name in "painting.jpg", "photo.jpg", "sand.png", "scroll.tif":
        draw_scene((0, 0), 480, 400, ink=True).save(tmp_path / name)


def get_training_overrides(command, weights):
    if "resume=" in command:
        return ["trainer.max_steps=3"]
    overrides = [
        "dataset.size=32",
        "trainer.max_steps=2",
        "logger=csv",
        "evaluator=none",
        "trainer.accelerator=cpu",
    ]
    if not re.search("experiment=(fast|ready|mine)", command):
        return ["model=tiny", *overrides]
    overrides += ["dataset.scale=32", "dataset.photo_scale=32"]
    if "experiment=ready" in command:
        overrides += ["model.parts_network.name=test_vit", f"model.parts_network.weights={weights['dino']}"]
    return overrides


@pytest.mark.parametrize(
    "page", [page for page in PAGES if read_code_blocks(page, "sh")], ids=lambda page: page.stem
)
def test_documented_commands_run(
    run_command, example_files, page, weights, tiny_evaluator_overrides, tmp_path, monkeypatch
):
    if page.stem == "extending":
        shutil.copytree(ROOT / "examples/project", tmp_path, dirs_exist_ok=True)
        monkeypatch.syspath_prepend(tmp_path)
    if page.stem == "survey":
        for directory in tmp_path / "photos", *tmp_path.glob("out/*"):
            for index in range(SURVEY_SCENE_COUNT):
                draw_scene((1, index), 40, 40, ink=False).save(directory / f"{index}.png")

    def get_size_overrides(name, command):
        match name:
            case "train":
                return get_training_overrides(command, weights)
            case "evaluate":
                return [*tiny_evaluator_overrides, "logger=csv"]
            case "finetune":
                return tiny_evaluator_overrides
            case "sandpaint":
                return ["size=64", *(["iterations=[2]"] if "method=paper" in command else [])]
            case "analyze":
                return [f"detector={save_detector(tmp_path / 'detector')}"]
            case "survey":
                return ["trials=2", "port=0"]
            case "studio":
                return ["port=0"]
        return []

    lines = [line for block in read_code_blocks(page, "sh") for line in block.splitlines()]
    for words in (shlex.split(line, comments=True) for line in lines):
        if words[0] == "make":  # These install, which a test must not. CI runs them.
            subprocess.run([*words, "--dry-run"], cwd=ROOT, check=True, capture_output=True)
        elif words[0] != "source":
            name = words[2].removeprefix("painting2photo.")
            run_command(name, *words[3:], *get_size_overrides(name, " ".join(words)))
    for block in read_code_blocks(page, "python"):
        exec(block, {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_link_targets_exist(page):
    for target, anchor in re.findall(r"\]\(([^)#:]*)(?:#([\w-]+))?\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]


def test_package_listing_and_readme_name_every_command():
    commands = [
        path.stem for path in ROOT.glob("painting2photo/*.py") if "def main(" in path.read_text("utf-8")
    ]
    listing = subprocess.check_output([sys.executable, "-m", "painting2photo"], text=True)
    assert sorted(re.findall(r"^  (\w+) ", listing, re.MULTILINE)) == sorted(commands)
    assert all(re.search(rf"[.`]{name}\b", PAGES[0].read_text("utf-8")) for name in commands)
