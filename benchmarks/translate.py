"""Time `translate` and `load` on the CPU, each against its baseline or its lower bound.

python -m benchmarks.translate [--scroll IMAGE]
"""

import argparse
import tempfile
from pathlib import Path

from PIL import Image

import painting2photo
from benchmarks.timing import Cost, time_command, time_function, time_python
from painting2photo.data.builtin import draw_scene

IMAGE_COUNT = 600
SCENE_COUNT = 20
SCROLL_SIZE = (15_366, 720)
WRITE_SCAN_SCRIPT = """
import sys
from PIL import Image
Image.open(sys.argv[1]).resize((20_000, 15_000)).save(sys.argv[2], quality=90)
"""


def time_translation(
    source: Path, output_directory: Path, repeats: int = 1, model: str = "landscape"
) -> Cost:
    # Without overwrite=true, a repeat would find its result up to date and skip the work.
    overrides = f"model={model}", "device=cpu", "overwrite=true"
    return time_command(
        "translate", f"input={source}", f"output={output_directory}", *overrides, repeats=repeats
    )


def measure_commands(work_directory: Path, scroll: Path | None) -> dict[str, float]:
    """Print the cost of single images, and return the seconds per image of a directory, by model.

    Call it before importing torch, since a child process's peak memory starts at its parent's.
    """
    input_directory, output_directory = work_directory / "in", work_directory / "out"
    input_directory.mkdir()
    paintings = [draw_scene((7, index), 256, 256, ink=True) for index in range(SCENE_COUNT)]
    for index in range(IMAGE_COUNT):
        paintings[index % SCENE_COUNT].save(input_directory / f"{index}.jpg", quality=90)

    seconds = time_translation(input_directory / "0.jpg", output_directory, repeats=5).seconds
    import_seconds = time_python("-c", "import torch", repeats=5).seconds
    print(f"one image: {seconds:.2f} s, {seconds - import_seconds:.2f} s more than import torch")

    if scroll is None:
        scroll = work_directory / "scroll.jpg"
        paintings[0].resize(SCROLL_SIZE, Image.Resampling.BICUBIC).save(scroll)
    scan = work_directory / "scan.jpg"
    time_python("-c", WRITE_SCAN_SCRIPT, input_directory / "0.jpg", scan)
    for name, source in ("scroll", scroll), ("300 megapixels", scan):
        cost = time_translation(source, output_directory)
        print(f"{name}: {cost.seconds:.1f} s, {cost.gigabytes:.2f} GB")
    return {
        model: time_translation(input_directory, output_directory, model=model).seconds / IMAGE_COUNT
        for model in ("landscape", "auto")
    }


def time_cyclegan_generator() -> float:
    """Time one image as its authors run it: eager float32 and torch's instance norm, without file I/O."""
    import torch

    from painting2photo.networks.generators import build_generator
    from painting2photo.networks.layers import replace_norms

    generator = build_generator({"kind": "resnet", "width": 64, "blocks": 9})
    replace_norms(generator, torch.nn.InstanceNorm2d)
    with torch.inference_mode():
        return time_function(lambda: generator(torch.rand(1, 3, 256, 256)), repeats=9)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scroll", type=Path)
    with tempfile.TemporaryDirectory() as work_directory:
        directory_seconds = measure_commands(Path(work_directory), parser.parse_args().scroll)

    baseline_seconds = time_cyclegan_generator()
    translator = painting2photo.load("landscape")
    painting = draw_scene((7, 0), 256, 256, ink=True)
    call_seconds = time_function(lambda: translator(painting), repeats=21)
    print(f"CycleGAN's generator: {1000 * baseline_seconds:.0f} ms per image")
    timings = {
        f"directory of {IMAGE_COUNT}, {model}": seconds for model, seconds in directory_seconds.items()
    }
    for name, seconds in (timings | {"Python call, landscape": call_seconds}).items():
        print(f"{name}: {1000 * seconds:.1f} ms per image, {baseline_seconds / seconds:.1f}x")


if __name__ == "__main__":
    main()
