"""The subject mask's IoU, and the sand paper's two claims, for each method.

python -m benchmarks.sand_quality DIRECTORY OUTPUT [--size 740] [--methods ...]

DIRECTORY holds photos/, masks/, styles/ and rects.json. Each photo takes the next style in turn.
Edge agreement is the correlation, inside the true mask, of the photo's and the result's gradients.
Noise is the result's mean gradient outside the mask over that inside. Both are taken past a Gaussian of 1/250
of the long side, which hides grain, and spread by 1/100 of it, since a line drawn on an edge has its own
gradients on either side of that edge.
"""

import argparse
import itertools
import json
from pathlib import Path

import numpy as np

from painting2photo import sand_paint
from painting2photo.config.sand import METHODS, SandSettings, Subject
from painting2photo.data.labels import find_masks
from painting2photo.io.discovery import find_images
from painting2photo.io.masks import read_mask
from painting2photo.io.reader import read_image
from painting2photo.io.writer import write_image
from painting2photo.sand.edges import compute_gradient_magnitude
from painting2photo.sand.image_ops import blur_image, convert_to_gray, resize_array
from painting2photo.sand.pipeline import prepare_scene


def compute_edge_strength(image) -> np.ndarray:
    return blur_image(
        compute_gradient_magnitude(blur_image(convert_to_gray(np.asarray(image)), max(image.size) / 250)),
        max(image.size) / 100,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--size", type=int, default=740)
    parser.add_argument("--methods", nargs="*", default=METHODS)
    options = parser.parse_args()
    rects = json.loads((options.directory / "rects.json").read_text())
    photos = find_images(options.directory / "photos")
    masks = find_masks(options.directory / "masks", photos)
    styles = itertools.cycle(["amber", *map(str, find_images(options.directory / "styles"))])
    metrics: dict[str, list[float]] = {}
    for path, style in zip(photos, styles, strict=False):
        name = path.relative_to(options.directory / "photos").with_suffix("").as_posix()
        photo, true_mask = read_image(path), read_mask(masks[path])
        for kind, rect in itertools.product(["dinov2", "color"], [rects[name], None]):
            scene = prepare_scene(photo, SandSettings(subject=Subject(kind)), rect)
            found = resize_array(scene.mask, true_mask.shape) > 0.5
            iou = (found & true_mask).sum() / (found | true_mask).sum()
            label = f"subject.kind={kind}: IoU {'with' if rect else 'without'} the rectangle"
            print(f"{name}, {label}: {iou:.3f}")
            metrics.setdefault(label, []).append(iou)
        for method in options.methods:
            result = sand_paint(photo, SandSettings(method, style, options.size), rect=rects[name])
            write_image(result, options.output / f"{name}-{method}.png")
            before, after = compute_edge_strength(photo), compute_edge_strength(result)
            agreement = np.corrcoef(before[true_mask], after[true_mask])[0, 1]
            metrics.setdefault(f"{method}: edge agreement", []).append(agreement)
            metrics.setdefault(f"{method}: noise", []).append(
                after[~true_mask].mean() / after[true_mask].mean()
            )
    for label, values in metrics.items():
        print(f"{label}: mean {np.mean(values):.3f}, median {np.median(values):.3f}, of {len(values)}")


if __name__ == "__main__":
    main()
