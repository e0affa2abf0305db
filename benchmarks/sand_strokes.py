"""The rows of `benchmarks.sand` for `method=strokes`."""

import tempfile
import time
from pathlib import Path

from PIL import Image

from benchmarks.timing import time_command, time_function
from painting2photo import SandSettings, sand_paint
from painting2photo.sand.pipeline import paint_scene, prepare_scene
from painting2photo.sand.styles import load_style

A3_LONG_SIDE = 4961
VIDEO_SECONDS = 20


def benchmark_strokes(source: Image.Image, photo_count: int) -> None:
    """Print the cost of `source` at 740 px, at print size, as a video, and in a directory."""
    config, style = SandSettings(), load_style("amber")
    photo = source.resize(SandSettings(output_size=config.size).get_output_size(source.size))
    scene = prepare_scene(photo, config)
    for name, function in {
        "subject mask included": lambda: sand_paint(photo),
        "subject mask known": lambda: paint_scene(scene, style, config, photo.size),
    }.items():
        start = time.process_time()
        seconds = time_function(function, 3)
        print(f"strokes, warm, {name}: {seconds:.2f} s, {(time.process_time() - start) / 4:.2f} CPU s")

    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        photo.save(directory / "small.jpg")
        source.resize((1414, 1000)).save(directory / "a3.jpg")
        source.resize((1280, 720)).save(directory / "wide.jpg")
        source.resize((6000, 4000)).save(directory / "large.jpg")
        (directory / "photos").mkdir()
        for index in range(photo_count):
            photo.rotate(index / 20, Image.Resampling.BILINEAR).save(directory / f"photos/{index}.jpg")

        def run_sandpaint(label: str, input_name: str, *overrides: str, repeats: int = 1) -> float:
            paths = f"input={directory / input_name}", f"output={directory / 'out'}", "overwrite=true"
            cost = time_command("sandpaint", *paths, *overrides, repeats=repeats)
            print(f"command, {label}: {cost.seconds:.1f} s, {cost.gigabytes:.2f} GB", flush=True)
            return cost.seconds

        strokes = run_sandpaint("strokes", "small.jpg", repeats=3)
        lightbox = run_sandpaint("lightbox", "small.jpg", "method=lightbox")
        print(f"strokes: {lightbox / strokes:.1f}x lightbox as a command")
        run_sandpaint("A3 at 300 dpi", "a3.jpg", f"output_size={A3_LONG_SIDE}", "dpi=300")
        run_sandpaint("24 megapixels", "large.jpg")
        video = run_sandpaint(f"{VIDEO_SECONDS} s of 1920x1080 video", "wide.jpg", "animate=mp4")
        print(f"video: {VIDEO_SECONDS / video:.1f}x real time")
        run_sandpaint(f"{photo_count} photos", "photos")
