"""Time `evaluate` against the forward passes of its backbones alone.

python -m benchmarks.evaluate [--paintings 600] [--photos 1000]
"""

import argparse
import os
import tempfile
from pathlib import Path

from benchmarks.floors import time_quality_passes
from benchmarks.images import write_images
from benchmarks.timing import time_command


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--paintings", type=int, default=600)
    parser.add_argument("--photos", type=int, default=1000)
    options = parser.parse_args()
    image_counts = {"trainA": 1, "trainB": 1, "testA": options.paintings, "testB": options.photos}
    # The second run reads the features of the paintings and photos from the cache.
    pass_counts = {"first": 2 * options.paintings + options.photos, "second": options.paintings}

    with tempfile.TemporaryDirectory() as root:
        os.environ["PAINTING2PHOTO_CACHE"] = f"{root}/cache"
        for stream, (subdirectory, count) in enumerate(image_counts.items()):
            write_images(Path(root, subdirectory), count, stream)
        overrides = ["model=landscape", f"dataset.root={root}", "logger=csv"]
        overrides += ["evaluator=quality", f"evaluator.photos={options.photos}"]
        costs = {
            name: time_command("evaluate", *overrides, f"output={root}/runs/{name}") for name in pass_counts
        }

    seconds_per_image = time_quality_passes()
    for name, count in pass_counts.items():
        seconds = costs[name].seconds
        ratio = seconds / (seconds_per_image * count)
        print(f"evaluate, {name} run: {seconds:.1f} s, {ratio:.2f}x the forward passes of {count} images")


if __name__ == "__main__":
    main()
