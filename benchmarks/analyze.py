"""Cost of analyze, and its growth with the image count: python benchmarks/analyze.py SCAN_DIRECTORY

Times are CPU seconds on one thread, which other processes do not affect. The second table runs the command
with one stored analysis in place of the networks, whose cost for each image is constant.
"""

import contextlib
import io
import statistics
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path
from unittest import mock

import torch
from PIL import Image

from painting2photo.analysis.analyzer import Analyzer
from painting2photo.analysis.files import analyze_files
from painting2photo.analysis.scan_analysis import ScanAnalysis
from painting2photo.config.analyze import AnalysisSettings, AnalyzeConfig
from painting2photo.io.discovery import find_images
from painting2photo.io.reader import read_image

IMAGE_COUNTS = (200, 2000)
MAX_GROWTH_RATIO = 1.5
"""The limit on the cost per image at the larger count, relative to the smaller."""


def time_scans(directory: Path) -> None:
    analyzer = Analyzer(AnalysisSettings(device="cpu"))
    print(f"start-up: {time.process_time():.1f} s")
    durations = []
    for path in find_images(directory):
        start = time.process_time()
        analysis = analyzer.analyze_decoded_image(read_image(path))
        durations.append(time.process_time() - start)
        print(f"{path.name}: {durations[-1]:.1f} s, {analysis.genre}, {len(analysis.birds)} birds")
    print(f"mean {statistics.mean(durations):.1f} s, maximum {max(durations):.1f} s")


def measure_batch(image_count: int) -> tuple[float, float]:
    """Return the milliseconds per image of a first run, and the peak kilobytes per image of a second."""
    rect = [8, 8, 16, 16]
    analysis = ScanAnalysis.parse(
        {
            **{"size": [32, 32], "rect": rect, "outline": None, "inscriptions": [], "motif": None},
            **{"genre": "bird", "genre_probabilities": {"bird": 1.0}, "motif_probabilities": {}},
            "seals": [{"rect": rect, "score": 1.0}],
            "birds": [{"rect": rect, "score": 1.0, "polygons": [[8, 8, 24, 8, 24, 24]]}],
        }
    )
    with (
        tempfile.TemporaryDirectory() as directory,
        mock.patch.object(Analyzer, "__init__", lambda self, settings: None),
        mock.patch.object(Analyzer, "analyze_decoded_image", lambda self, image: analysis),
        contextlib.redirect_stderr(io.StringIO()),
    ):
        config = AnalyzeConfig(input=Path(directory, "scans"), output=Path(directory, "out"))
        config.input.mkdir()
        for index in range(image_count):
            Image.new("RGB", analysis.size).save(config.input / f"{index}.jpg")
        start = time.process_time()
        analyze_files(config)
        seconds = time.process_time() - start
        tracemalloc.start()
        analyze_files(config)
        _, peak_bytes = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    return 1000 * seconds / image_count, peak_bytes / 1000 / image_count


def check_linear_growth() -> None:
    costs = [measure_batch(count) for count in IMAGE_COUNTS]
    for count, (milliseconds, kilobytes) in zip(IMAGE_COUNTS, costs, strict=True):
        print(f"{count} images: {milliseconds:.1f} ms and {kilobytes:.1f} kB for each")
    ratio = max(large / small for small, large in zip(*costs, strict=True))
    if ratio > MAX_GROWTH_RATIO:
        sys.exit(f"the cost per image grew by a factor of {ratio:.2f}, above {MAX_GROWTH_RATIO}")


if __name__ == "__main__":
    torch.set_num_threads(1)
    time_scans(Path(sys.argv[1]))
    check_linear_growth()
