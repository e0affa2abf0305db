"""Accuracy and cost of scan regions: python benchmarks/regions.py DATA_DIRECTORY OUTPUT_DIRECTORY

It prints the IoU of the painting area on DATA_DIRECTORY/scans against scan_areas.json, and the time that
regions add. It writes an overlay of each scan, and of each test painting whose area is not the whole image.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from painting2photo.io.discovery import find_images
from painting2photo.io.reader import read_image
from painting2photo.regions.finder import RegionFinder

GENRES = ["landscape", "flower", "bird"]
OVERLAY_SIDE = 900


def rasterize_label(label, size):
    """Return the boolean mask of a box or a polygon in fractions of `size`."""
    mask = Image.new("1", size)
    points = (np.reshape(label, (-1, 2)) * size).ravel().tolist()
    draw = ImageDraw.Draw(mask)
    (draw.rectangle if len(points) == 4 else draw.polygon)(points, 1)
    return np.asarray(mask)


def rasterize_area(regions):
    mask = Image.new("L", regions.size)
    mask.paste(regions.create_area_mask(), regions.rect.box)
    return np.asarray(mask) > 0


def save_overlay(image, regions, path):
    """Draw the area in blue, inscriptions in green and seals in magenta."""
    overlay = image.copy()
    draw, width = ImageDraw.Draw(overlay), max(image.size) // 300 + 1
    if regions.outline is None:
        draw.rectangle(regions.rect.box, outline="blue", width=width)
    else:
        draw.polygon(regions.outline.ravel().tolist(), outline="blue", width=width)
    for marks, color in (regions.inscriptions, "lime"), (regions.seals, "magenta"):
        for mark in marks:
            draw.rectangle(mark.rect.box, outline=color, width=width)
    overlay.thumbnail((OVERLAY_SIDE, OVERLAY_SIDE))
    overlay.save(path)


def score_scans(finder, directory, output_directory):
    labels = json.loads(Path(__file__).with_name("scan_areas.json").read_text())["areas"]
    print("scan       IoU  inscriptions  seals  CPU s  wall s")
    for name, label in labels.items():
        image = read_image(directory / f"{name}.jpg")
        cpu_start, wall_start = time.process_time(), time.perf_counter()
        regions = finder.find_regions(image)
        if not regions.is_plain:
            regions.paste_painting(image, regions.extract_painting(image))
        cpu_seconds, wall_seconds = time.process_time() - cpu_start, time.perf_counter() - wall_start
        predicted, expected = rasterize_area(regions), rasterize_label(label, image.size)
        iou = (predicted & expected).sum() / (predicted | expected).sum()
        counts = f"{len(regions.inscriptions):13} {len(regions.seals):6}"
        print(f"{name} {iou:5.3f} {counts} {cpu_seconds:6.2f} {wall_seconds:7.2f}")
        save_overlay(read_image(directory / f"{name}.jpg"), regions, output_directory / f"{name}.jpg")


def count_cropped_paintings(finder, data_directory, output_directory):
    paths = [path for genre in GENRES for path in find_images(data_directory / genre / "testA")]
    kept_fractions, plain_count, cpu_seconds = [], 0, 0.0
    for path in paths:
        image = read_image(path)
        cpu_start = time.process_time()
        regions = finder.find_regions(image)
        cpu_seconds += time.process_time() - cpu_start
        kept_fractions.append(rasterize_area(regions).mean())
        plain_count += regions.is_plain
        if regions.has_mount:
            save_overlay(image, regions, output_directory / f"kept_{kept_fractions[-1]:.3f}_{path.stem}.jpg")
    print(f"{len(paths)} test paintings, {cpu_seconds / len(paths):.2f} CPU s each")
    print(f"{plain_count} have no mount or mark")
    for threshold in 1.0, 0.95:
        print(f"{np.less(kept_fractions, threshold).sum()} keep less than {threshold:.0%} of the image")


def main():
    data_directory, output_directory = map(Path, sys.argv[1:])
    output_directory.mkdir(parents=True, exist_ok=True)
    finder = RegionFinder()
    finder.find_regions(Image.new("RGB", (512, 512)))  # Warm-up.
    score_scans(finder, data_directory / "scans", output_directory)
    count_cropped_paintings(finder, data_directory, output_directory)


if __name__ == "__main__":
    main()
