"""The speed of `sandpaint`.

python -m benchmarks.sand [--photo IMAGE] [--only strokes|transfer] [--count 100] [--maps 1] [--race-size 370]

The strokes rows compare the default method with lightbox, and time print sizes, video, and a directory of
--count photos. The transfer rows run at 740x400 against a baseline of five torch.optim.LBFGS runs of 200
iterations in float32, extrapolated from a few iterations. The comparison of losses runs that baseline in
full, on the first --maps edge maps at --race-size.
"""

import argparse
import dataclasses
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from benchmarks.sand_strokes import benchmark_strokes
from benchmarks.timing import time_command, time_function
from painting2photo.config.sand import SandSettings
from painting2photo.data.builtin import draw_scene
from painting2photo.io.reader import read_image
from painting2photo.sand.layers import build_layers
from painting2photo.sand.pipeline import paint_scene, prepare_scene
from painting2photo.sand.styles import load_style

RECT = [150, 40, 440, 330]


def run_reference_lbfgs(edges: np.ndarray, iterations: int):
    """Return the elapsed seconds, the clamped result, and the loss as a function of an image."""
    import torch

    from painting2photo.features.pretrained import load_frozen_weights
    from painting2photo.features.vgg import VGG, ImageNetNormalization
    from painting2photo.performance.devices import choose_device
    from painting2photo.sand.loss import PAPER
    from painting2photo.sand.module import rescale_images, stack_images

    device, layers = choose_device("auto"), [PAPER.content_layer, *PAPER.style_layers]
    vgg, normalize = VGG("vgg16", layers, average_pool=True), ImageNetNormalization().to(device)
    load_frozen_weights(vgg, "timm/vgg16.tv_in1k", "vgg.weights")
    vgg.to(device)

    def extract_targets(x):
        features = vgg(normalize(2 * x.contiguous() - 1), layers)
        rows = [features[name][0].flatten(1) for name in PAPER.style_layers]
        return features[PAPER.content_layer], [row @ row.T / row.shape[1] for row in rows]

    style = stack_images([load_style("amber").image / 255], device)
    x = stack_images([np.dstack([1 - edges] * 3)], device).contiguous()
    content, grams = (
        extract_targets(x)[0],
        extract_targets(rescale_images(style, (edges.size / style[0, 0].numel()) ** 0.5))[1],
    )

    def compute_loss(x):
        found, found_grams = extract_targets(x)
        style = sum((a - b).square().mean() / 4 for a, b in zip(found_grams, grams, strict=True)) / 5
        return (found - content).square().mean() + PAPER.beta * style

    def compute_gradient():
        optimizer.zero_grad()
        value = compute_loss(x)
        value.backward()
        return value.detach()

    options = {"max_iter": iterations, "max_eval": iterations + 1, "tolerance_grad": 0, "tolerance_change": 0}
    optimizer = torch.optim.LBFGS([x.requires_grad_()], **options)
    compute_gradient()
    start = time.perf_counter()
    optimizer.step(compute_gradient)
    result = x.detach()[0].clamp(0, 1).permute(1, 2, 0).cpu().numpy()
    elapsed = time.perf_counter() - start
    return (
        elapsed,
        result,
        lambda image: float(compute_loss(stack_images([(255 * image).round() / 255], device))),
    )


def compare_optimizers(photo: Image.Image, size: int, maps: int) -> None:
    indices = sorted([1, 0, 3, 2, 4][:maps])
    settings = SandSettings("paper", size=size, blend=[float(index in indices) for index in range(5)])
    scene, style = prepare_scene(photo, settings, RECT), load_style("amber")
    edges = build_layers(scene, settings.edges, settings.blend).edges
    references = [run_reference_lbfgs(edges[index], 200) for index in indices]
    paint_scene(scene, style, dataclasses.replace(settings, iterations=[1, 1]), photo.size)
    start = time.perf_counter()
    results = paint_scene(scene, style, settings, photo.size).stages
    elapsed, baseline = time.perf_counter() - start, sum(run[0] for run in references)
    for index, (_, result, loss), image in zip(indices, references, results, strict=True):
        print(f"map {index}: baseline's loss {loss(result):.2f}, paper's {loss(image):.2f}")
    print(f"size {size}: baseline {baseline:.1f} s, paper {elapsed:.1f} s, {baseline / elapsed:.1f}x")


def measure_gpu_gigabytes(function) -> float:
    import torch

    if not torch.cuda.is_available():
        return 0
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    function()
    return torch.cuda.max_memory_reserved() / 1e9


def benchmark_transfer(source: Image.Image, race_size: int, map_count: int) -> None:
    photo = ImageOps.fit(source, (740, 400))
    with tempfile.TemporaryDirectory() as work:
        photo.save(f"{work}/small.jpg")
        source.resize((4000, 3000)).save(f"{work}/large.jpg")
        common = f"output={work}/out", f"input={work}/small.jpg", f"rect={RECT}", "overwrite=true"
        costs = {
            "lightbox": time_command("sandpaint", *common, "method=lightbox"),
            "instant": time_command("sandpaint", *common, "method=instant", repeats=3),
            "instant, 12 megapixels": time_command(
                "sandpaint",
                common[0],
                "overwrite=true",
                f"input={work}/large.jpg",
                "method=instant",
                repeats=3,
            ),
            "paper, 2 iterations": time_command("sandpaint", *common, "method=paper", "iterations=[2]"),
        }
    instant, style = SandSettings("instant"), load_style("amber")
    scene = prepare_scene(photo, instant, RECT)
    warm = time_function(lambda: paint_scene(scene, style, instant, photo.size), 21)
    print(f"instant, mask known: {1000 * warm:.0f} ms")
    baseline = run_reference_lbfgs(build_layers(scene, instant.edges, instant.blend).edges[1], 5)[0] * 200
    print(f"baseline: {baseline:.0f} s, scaled up from 5 iterations")
    for name, cost in costs.items():
        print(f"command, {name}: {cost.seconds:.1f} s, {cost.gigabytes:.2f} GB")
    warm = time_function(lambda: paint_scene(scene, style, SandSettings("lightbox"), photo.size), 1)
    print(f"lightbox: {baseline / costs['lightbox'].seconds:.0f}x as a command; warm {warm:.2f} s")
    if peak := measure_gpu_gigabytes(
        lambda: paint_scene(scene, style, SandSettings("paper", iterations=[2]), photo.size)
    ):
        print(f"paper, GPU memory: {peak:.2f} GB")
    compare_optimizers(photo, race_size, map_count)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photo", type=Path)
    parser.add_argument("--only", choices=["strokes", "transfer"])
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--maps", type=int, default=1)
    parser.add_argument("--race-size", type=int, default=370)
    options = parser.parse_args()
    source = read_image(options.photo) if options.photo else draw_scene((8, 0), 740, 400, ink=False)
    if options.only != "transfer":
        benchmark_strokes(source, options.count)
    if options.only != "strokes":
        benchmark_transfer(source, options.race_size, options.maps)


if __name__ == "__main__":
    main()
