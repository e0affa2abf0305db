"""Tiny real networks with random weights, a tiny data set, and a way to run the commands."""

import importlib
import logging
import os
import shutil
import subprocess
import sys
from collections import namedtuple
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import torch
from hypothesis import settings
from PIL import Image, ImageDraw
from safetensors.torch import save_file

from painting2photo.data.builtin import draw_scene
from painting2photo.features.vgg import VGG

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Before any test module imports onnxruntime.
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")
Result = namedtuple("Result", "code out err")


@pytest.fixture(scope="session", autouse=True)
def isolate_environment(tmp_path_factory):
    """No test touches the user's cache or W&B account, or a network."""
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("WANDB_")]:
            patch.delenv(name)
        for name in "PAINTING2PHOTO_CACHE", "WANDB_CONFIG_DIR", "WANDB_CACHE_DIR", "WANDB_DATA_DIR":
            patch.setenv(name, str(home / name))
        patch.setenv("NETRC", str(home / "netrc"))
        patch.setenv("HF_HUB_OFFLINE", "1")
        patch.setenv("OMP_NUM_THREADS", "1")
        patch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
        torch.set_num_threads(1)
        yield


@pytest.fixture(scope="session")
def real_data():
    root = Path(os.environ.get("PAINTING2PHOTO_DATA", "data")).resolve()
    if not (root / "awkward").is_dir():
        pytest.skip("PAINTING2PHOTO_DATA does not name a directory of real images")
    return root


def build_random_vgg(name, last_layer):
    vgg = VGG(name, [last_layer]).to_empty(device="cpu")
    for parameter in vgg.parameters():
        if parameter.ndim > 1:
            torch.nn.init.kaiming_normal_(parameter)
        else:
            torch.nn.init.zeros_(parameter)
    return vgg


@pytest.fixture(scope="session")
def weights(tmp_path_factory):
    """Files of random weights for small backbones, by name."""
    import timm  # These imports are slow, and many test modules need neither.
    import torchvision

    directory = tmp_path_factory.mktemp("weights")
    torch.manual_seed(0)
    networks = {
        "vgg": build_random_vgg("vgg16", "relu3_3"),
        "resnet": torchvision.models.resnet18(),
        "inception": timm.create_model("test_resnet", zero_init_last=False),
        "dino": timm.create_model("test_vit"),
    }
    for name, network in networks.items():
        save_file(network.state_dict(), directory / f"{name}.safetensors")
    return {name: directory / f"{name}.safetensors" for name in networks}


@pytest.fixture(scope="session")
def dataset(tmp_path_factory):
    root = tmp_path_factory.mktemp("dataset")
    for stream, (name, count) in enumerate({"trainA": 5, "trainB": 6, "testA": 5, "testB": 4}.items()):
        (root / name).mkdir()
        for index in range(count):
            draw_scene((stream, index), 48 + 4 * index, 40, ink=name[-1] == "A").save(
                root / name / f"{index}.png"
            )
    return root


@pytest.fixture(scope="session")
def tiny_overrides(dataset, weights):
    """Overrides for the smallest real training run. Later overrides take precedence."""
    return [
        f"dataset.root={dataset}",
        "dataset.size=32",
        "model=tiny",
        "model.generator.width=4",
        "model.discriminator.width=4",
        "model.pool=2",
        f"model.backbone.weights={weights['vgg']}",
        "trainer.accelerator=cpu",
        "trainer.max_steps=2",
        "trainer.progress_bar=false",
        "evaluator=none",
        "logger=csv",
    ]


@pytest.fixture(scope="session")
def tiny_dualgan_overrides(tiny_overrides):
    return ["experiment=dualgan", *tiny_overrides]


@pytest.fixture(scope="session")
def tiny_fast_overrides(dataset, weights):
    return [
        "experiment=fast",
        f"dataset.root={dataset}",
        *["dataset.size=32", "dataset.scale=48", "dataset.batch_size=2", "trainer.max_steps=3"],
        *["model.generator.widths=[8,8,8]", "model.discriminator.head_width=16", "optimizer.warmup_steps=0"],
        *["model.discriminator.layers=[layer1,layer3]", f"model.backbone.weights={weights['resnet']}"],
        *["trainer.accelerator=cpu", "trainer.progress_bar=false", "evaluator=none", "logger=csv"],
    ]


@pytest.fixture(scope="session")
def tiny_evaluator_overrides(weights):
    networks = (
        ("inception", "test_resnet", "inception"),
        ("dinov2", "test_vit", "dino"),
        ("resnet50", "resnet18", "resnet"),
    )
    return [
        f"evaluator.networks.{label}.{key}={value}"
        for label, name, file in networks
        for key, value in (("name", name), ("weights", weights[file]), ("size", 64))
    ]


@pytest.fixture(scope="session")
def labeled_dataset(tmp_path_factory):
    """Red and blue discs on noise, with labels.csv and masks/."""
    root = tmp_path_factory.mktemp("labeled") / "discs"
    rng = np.random.default_rng(0)
    rows = ["file,label"]
    (root / "masks").mkdir(parents=True)
    for directory, count in {"trainA": 2, "trainB": 12, "testA": 6, "testB": 4}.items():
        (root / directory).mkdir()
        for index in range(count):
            name, label = f"{directory}{index}.png", ["red", "blue"][index % 2]
            image = Image.fromarray(rng.integers(100, 130, (64, 80, 3), np.uint8))
            mask = Image.new("L", (80, 64))
            ImageDraw.Draw(mask).circle(tuple(rng.integers(22, 42, 2).tolist()), 22, 255)
            image.paste(label, mask=mask)
            image.save(root / directory / name)
            mask.save(root / "masks" / name)
            rows.append(f"{name},{label}")
    (root / "labels.csv").write_text("\n".join(rows))
    return root


def call_command(name, *arguments):
    """Run a command in this process, which saves seconds of imports. Returns its exit code."""
    # Lightning leaves its ranks in the environment, where a later test's processes would inherit them.
    with pytest.MonkeyPatch.context() as patch, mock.patch.dict(os.environ):
        patch.setattr(sys, "argv", [name, *map(str, arguments)])
        patch.setattr(logging.root, "handlers", [])
        try:
            importlib.import_module(f"painting2photo.{name}").main()
        except SystemExit as error:
            return error.code
    return 0


@pytest.fixture
def run_command(capfd, tmp_path, monkeypatch):
    """Run a command in an empty directory."""
    monkeypatch.chdir(tmp_path)

    def run_command(name, *arguments, code=0):
        capfd.readouterr()
        result = Result(call_command(name, *arguments), *capfd.readouterr())
        assert result.code == code, result.err
        return result

    return run_command


@pytest.fixture
def assert_command_fails(run_command):
    """Run a command that must fail with one line, and return that line."""

    def assert_command_fails(name, *arguments):
        (line,) = run_command(name, *arguments, code=1).err.splitlines()
        assert line.startswith("error: ")
        return line

    return assert_command_fails


@pytest.fixture(scope="session")
def trained_run_directory(tiny_overrides, tmp_path_factory):
    """The directory of a finished two-way run."""
    directory = tmp_path_factory.mktemp("trained")
    assert call_command("train", *tiny_overrides, f"output={directory}") == 0
    return directory


@pytest.fixture
def start_server(tmp_path):
    """Start a server command, by default on a free loopback port. Returns its process and its URL."""
    processes = []

    def start_server(name, *arguments):
        command = [sys.executable, "-m", f"painting2photo.{name}", "port=0", *map(str, arguments)]
        processes.append(subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True))
        return processes[-1], processes[-1].stdout.readline().split()[1]

    yield start_server
    for process in processes:
        process.terminate()
        process.communicate()


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    executable = shutil.which("chromium") or shutil.which("chromium-browser")
    if not executable:
        pytest.skip("needs a browser: there is no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=["--disable-quic", "--disable-gpu"])


@pytest.fixture
def page(browser):
    """A page that must raise no error and send no request to another host."""
    errors = []
    with browser.new_context(has_touch=True) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        local_prefixes = ("http://127.0.0.1:", "blob:", "data:", "file:")
        page.on(
            "request", lambda request: request.url.startswith(local_prefixes) or errors.append(request.url)
        )
        yield page
    assert not errors


@pytest.fixture(scope="session")
def create_vgg_weights(tmp_path_factory):
    """Random weights for the real architectures."""

    def create_vgg_weights(name):
        path = tmp_path_factory.getbasetemp() / f"whole-{name}.safetensors"
        if not path.exists():
            torch.manual_seed(0)
            save_file(build_random_vgg(name, "conv5_1").state_dict(), path)
        return str(path)

    return create_vgg_weights
