"""Time every command and Python function on a small and a large input, start-up included.

python -m benchmarks.commands [name ...]

The baseline of each is its lower bound (see floors.py). That of `train` is trainer=plain, and that of
`instant_directory` is a loop over the Python function.
"""

import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import httpx

from benchmarks.floors import (
    time_forward_pass,
    time_imports,
    time_lightbox_passes,
    time_minimal_export,
    time_quality_passes,
)
from benchmarks.images import write_images
from benchmarks.timing import run_server, time_command, time_python
from painting2photo.data.builtin import draw_scene

IMAGE_SIZES = {"small": (640, 480), "large": (6000, 4000)}
IMAGE_COUNTS = {"small": 20, "large": 500}
COUNT_DIVISORS = {"trainA": 1, "trainB/a": 2, "trainB/b": 2, "testA": 5, "testB/a": 5}
RUN_COUNTS = {"small": 2, "large": 24}
LIGHTBOX_WIDTH = 740
MAX_REFERENCE_PHOTOS = 500
LIGHTNING_MODULES = "pytorch_lightning, torchvision"
WEB_MODULES = "hydra, fastapi, uvicorn"

type Timer = Callable[[str], float]
"""Maps "small" or "large" to a duration in seconds."""


class Benchmark(NamedTuple):
    product: Timer
    baseline: Timer


def write_inputs(size: str) -> None:
    draw_scene((9, 0), 800, 600, ink=False).resize(IMAGE_SIZES[size]).save(f"{size}.jpg")
    for subdirectory, divisor in COUNT_DIVISORS.items():
        write_images(Path(size, subdirectory), IMAGE_COUNTS[size] // divisor, stream=9)


def count_images(size: str, directory_suffix: str) -> int:
    return len(list(Path(size).glob(f"*{directory_suffix}/**/*.jpg")))


def create_command_timer(name: str, overrides: str, repeats: int = 1) -> Timer:
    return lambda size: time_command(name, *overrides.format(size=size).split(), repeats=repeats).seconds


def create_api_timer(expression: str, repeats: int = 1) -> Timer:
    script = f"from painting2photo import *; from pathlib import Path; from PIL import Image; {expression}"
    return lambda size: time_python("-c", script.format(size=size), repeats=repeats).seconds


def create_image_floor_timer(modules: str) -> Timer:
    return lambda size: time_imports(modules, f"{size}.jpg")


def create_server_timer(
    send_requests: Callable[[httpx.Client, str], None], name: str, overrides: str = ""
) -> Timer:
    """Return a timer that runs from the server's start until `send_requests` returns."""

    def time_server(size: str) -> float:
        with httpx.Client(trust_env=False, timeout=600) as client:
            start = time.perf_counter()
            with run_server(name, *overrides.format(size=size).split(), "port=0") as (_, port):
                client.base_url = f"http://127.0.0.1:{port}"
                send_requests(client, size)
                return time.perf_counter() - start

    return time_server


def time_lightbox_floor(size: str) -> float:
    width, height = IMAGE_SIZES[size]
    pass_seconds = time_lightbox_passes(LIGHTBOX_WIDTH, LIGHTBOX_WIDTH * height // width)
    return time_imports(LIGHTNING_MODULES, f"{size}.jpg") + pass_seconds


def time_evaluate_floor(size: str) -> float:
    image_count = 2 * count_images(size, "testA") + min(count_images(size, "B"), MAX_REFERENCE_PHOTOS)
    return time_imports(LIGHTNING_MODULES) + image_count * time_quality_passes()


def time_finetune_floor(size: str) -> float:
    return time_imports(LIGHTNING_MODULES) + count_images(size, "B") * time_forward_pass("resnet50", 224)


def time_training(trainer: str, size: str) -> float:
    recipe = ["model=tiny", "dataset.size=64"] if size == "small" else []
    overrides = [f"trainer={trainer}", "trainer.max_steps=10", "evaluator=none", "logger=csv"]
    paths = [f"dataset.root={size}", f"output={trainer}/{size}"]
    return time_command("train", *recipe, *overrides, *paths).seconds


def time_export(size: str) -> float:
    model = "bird" if size == "small" else "tuned/large"
    return time_command("export", f"model={model}", "overwrite=true").seconds


def time_report(size: str) -> float:
    for index in range(RUN_COUNTS[size] - 1):
        shutil.copytree(f"scores/{size}/first", f"scores/{size}/{index}")
    return time_command("report", f"input=scores/{size}", f"output=report/{size}", "logger=none").seconds


def request_page(client: httpx.Client, size: str) -> None:
    client.get("/").raise_for_status()


def request_translation(client: httpx.Client, size: str) -> None:
    upload = client.post("/api/files?name=a.jpg", content=Path(f"{size}.jpg").read_bytes()).json()
    job_id = client.post("/api/translation", json={"image": upload["id"], "model": "bird"}).json()
    while not (status := client.get(f"/api/jobs/{job_id}").json())["result"]:
        assert not status["error"], status["error"]
    client.get(f"/api/files/{status['result']['id']}").raise_for_status()


# Without overwrite=true, a repeat would find its result up to date and skip the work.
BENCHMARKS = {
    "translate": Benchmark(
        create_command_timer("translate", "input={size}.jpg model=bird overwrite=true", repeats=3),
        create_image_floor_timer("hydra, torch"),
    ),
    "load": Benchmark(
        create_api_timer("load('bird')(Image.open('{size}.jpg')).save('a.jpg')", repeats=3),
        create_image_floor_timer("torch"),
    ),
    "instant": Benchmark(
        create_command_timer("sandpaint", "input={size}.jpg method=instant overwrite=true", repeats=3),
        create_image_floor_timer("hydra, cv2"),
    ),
    "instant_directory": Benchmark(
        create_command_timer("sandpaint", "input={size}/testB method=instant output=sand/{size}"),
        create_api_timer(
            "[sand_paint(path, SandSettings('instant')).save('a.jpg')"
            " for path in Path('{size}/testB').rglob('*.jpg')]"
        ),
    ),
    "sand_paint_instant": Benchmark(
        create_api_timer("sand_paint('{size}.jpg', SandSettings('instant')).save('a.jpg')", repeats=3),
        create_image_floor_timer("cv2"),
    ),
    "sandpaint": Benchmark(
        create_command_timer("sandpaint", "input={size}.jpg method=lightbox overwrite=true"),
        time_lightbox_floor,
    ),
    "sand_paint": Benchmark(
        create_api_timer("sand_paint('{size}.jpg', SandSettings('lightbox')).save('a.jpg')"),
        time_lightbox_floor,
    ),
    "train": Benchmark(partial(time_training, "tuned"), partial(time_training, "plain")),
    "export": Benchmark(time_export, lambda _: time_minimal_export()),
    "finetune": Benchmark(
        create_command_timer("finetune", "dataset.root={size} backbone=resnet50 output={size}.safetensors"),
        time_finetune_floor,
    ),
    "evaluate": Benchmark(
        create_command_timer(
            "evaluate",
            "model=bird dataset.root={size} evaluator=quality logger=csv output=scores/{size}/first",
        ),
        time_evaluate_floor,
    ),
    "report": Benchmark(time_report, lambda _: time_imports("hydra, matplotlib.figure")),
    "survey": Benchmark(
        create_server_timer(
            request_page,
            "survey",
            "real={size}/trainB +methods.a={size}/trainA trials=10 output=study/{size}",
        ),
        lambda _: time_imports(WEB_MODULES),
    ),
    "studio_page": Benchmark(
        create_server_timer(request_page, "studio"), lambda _: time_imports(WEB_MODULES)
    ),
    "studio_photo": Benchmark(
        create_server_timer(request_translation, "studio"), create_image_floor_timer(f"{WEB_MODULES}, torch")
    ),
}
PREREQUISITES = {"export": "train", "report": "evaluate"}


def main() -> None:
    names = sys.argv[1:] or list(BENCHMARKS)
    if unknown_names := set(names) - set(BENCHMARKS):
        sys.exit(f"unknown benchmark {', '.join(unknown_names)}: choose among {', '.join(BENCHMARKS)}")
    selected_names = {*names, *map(PREREQUISITES.get, names)}
    with tempfile.TemporaryDirectory() as work_directory:
        os.chdir(work_directory)
        os.environ["PAINTING2PHOTO_CACHE"] = f"{work_directory}/cache"
        for size in IMAGE_SIZES:
            write_inputs(size)
        print("| Seconds | Small | Baseline | Ratio | Large | Baseline | Ratio |")
        for name, benchmark in BENCHMARKS.items():
            if name not in selected_names:
                continue
            cells = [name]
            for size in IMAGE_SIZES:
                seconds, baseline_seconds = benchmark.product(size), benchmark.baseline(size)
                cells += [f"{value:.2f}" for value in (seconds, baseline_seconds, seconds / baseline_seconds)]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
