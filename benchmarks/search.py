"""The cost of a query against the size of the index: python benchmarks/search.py [--sizes 10000 100000]

The collection is real files of 8x8 pixels, which are also the thumbnails. Their vectors are random: encoding
100,000 images takes hours, and a query's cost does not depend on the values. A query is all that the command
does after its networks are loaded: listing and checking every file, reading the index, encoding a
12-megapixel photo, ranking, and writing the CSV file and the grid. CPU time is given too, since it varies
less under load.
"""

import argparse
import io
import resource
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from unittest import mock

import numpy as np
from PIL import Image

from painting2photo.analysis.search.engine import PaintingSearch
from painting2photo.analysis.search.files import search_files
from painting2photo.analysis.search.index import SearchIndex, Segment, get_file_key, read_file_status
from painting2photo.config.search import PHOTO, SearchConfig
from painting2photo.data.builtin import draw_scene
from painting2photo.regions.scan_regions import Rect

FILES_PER_DIRECTORY = 1000
PHOTO_SIZE = 4000, 3000
SCAN_SIZE = 2000, 1500
REPEAT_COUNT = 3


def measure_call(function: Callable[[], object]) -> str:
    """Return the median wall time and CPU time as text."""
    wall_times, cpu_times = [], []
    for _ in range(REPEAT_COUNT):
        wall_start, cpu_start = time.perf_counter(), time.process_time()
        function()
        wall_times.append(time.perf_counter() - wall_start)
        cpu_times.append(time.process_time() - cpu_start)
    return f"{statistics.median(wall_times):.2f} s wall, {statistics.median(cpu_times):.2f} s CPU"


def add_synthetic_files(search: PaintingSearch, file_indices: range, channel_count: int) -> None:
    rng = np.random.default_rng(file_indices.start)
    content = io.BytesIO()
    Image.new("RGB", (8, 8)).save(content, "PNG")
    thumbnail = content.getvalue()
    with SearchIndex.open(search.index_path) as index:
        index.connection.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY")
        for file_index in file_indices:
            path = search.directory / f"{file_index // FILES_PER_DIRECTORY:03}" / f"{file_index}.png"
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(thumbnail)
            digest, vector = rng.bytes(32).hex(), rng.standard_normal(channel_count) / channel_count**0.5
            index.write_file(get_file_key(path), read_file_status(path), digest, 1)
            index.write_page(digest, 1, None, [Segment(Rect(0, 0, 8, 8), vector, thumbnail)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000])
    sizes = sorted(parser.parse_args().sizes)
    with tempfile.TemporaryDirectory() as name:
        root = Path(name).resolve()
        config = SearchConfig(
            input=root / "scans",
            query=root / "photo.jpg",
            output=root / "out",
            index_directory=root,
            query_type=PHOTO,
        )
        config.input.mkdir()
        draw_scene((0, 0), 400, 300, ink=False).resize(PHOTO_SIZE).save(config.query)
        scan = draw_scene((0, 1), 400, 300, ink=True).resize(SCAN_SIZE)
        search = PaintingSearch(config.input, config)
        channel_count = len(search.encoder.encode_painting(scan)[0].vector)
        print(f"encoding a scan: {measure_call(lambda: search.encoder.encode_painting(scan))}")

        for previous_size, size in zip([0, *sizes], sizes, strict=False):
            add_synthetic_files(search, range(previous_size, size), channel_count)
            with mock.patch.object(PaintingSearch, "encoder", search.encoder):
                print(f"{size} files, command: {measure_call(lambda: search_files(config))}")
            assert search.update_index().indexed_count == 0
            cost = measure_call(lambda: search.find_matches(config.query, query_type=PHOTO))
            print(f"{size} files, find_matches: {cost}")
            peak_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
                1 if sys.platform == "darwin" else 1024
            )
            print(f"{size} files: peak memory {peak_bytes / 1e9:.2f} GB")


if __name__ == "__main__":
    main()
