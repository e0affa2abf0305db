"""Training steps of `train`, loop and logging included, against trainer=plain or against the authors' code.

python -m benchmarks.train [--experiments NAME ...] [--batch 1 8] [--window STEPS] [--peer DIR] [setting ...]

DIR is a checkout of the CUT repository, which also holds CycleGAN. Its steps run on random tensors that are
already on the device, so its times leave out data loading.
"""

import argparse
import csv
import json
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import torch

from benchmarks.timing import time_command
from painting2photo.data.builtin import ensure_builtin_dataset

WINDOW_COUNT = 3
"""Log rows of a run. The first is warm-up."""
IMAGE_SIZE = 256
PEER_ARGUMENTS = {
    "cyclegan_identity": ["--model", "cycle_gan", "--no_antialias", "--no_antialias_up"],
    "cut": [],
}


class StepTiming(NamedTuple):
    seconds_per_pair: float
    compile_seconds: float
    first_losses: dict[str, float]


def time_training(overrides: list[str], window: int) -> StepTiming:
    with tempfile.TemporaryDirectory() as directory:
        time_command(
            "train",
            f"dataset.root={ensure_builtin_dataset()}",
            f"trainer.max_steps={WINDOW_COUNT * window}",
            f"trainer.log_every={window}",
            "evaluator=none",
            f"output={directory}",
            *overrides,
        )
        first_row, *rows = csv.DictReader(Path(directory, "metrics.csv").read_text().splitlines())
        results = json.loads(Path(directory, "results.json").read_text())
    return StepTiming(
        1 / statistics.median(float(row["train/pairs_per_second"]) for row in rows),
        results["warm_up_seconds"],
        {name: float(first_row[f"loss/{name}"]) for name in results["losses"]},
    )


def time_peer(peer_directory: Path, experiment: str, batch_size: int, window: int) -> float:
    """Return the seconds for each pair of the authors' training step, with their default options."""
    sys.path.insert(0, str(peer_directory))
    from models import create_model
    from options.train_options import TrainOptions

    has_gpu = torch.cuda.is_available()
    arguments = [
        *PEER_ARGUMENTS[experiment],
        "--batch_size",
        str(batch_size),
        "--gpu_ids",
        "0" if has_gpu else "-1",
    ]
    parser = TrainOptions(" ".join(arguments))
    parser.print_options = lambda options: None
    peer_options = parser.parse()
    peer_options.amp = False  # Their CycleGAN reads it, and their parser does not define it.
    model = create_model(peer_options)
    paintings, photos = 2 * torch.rand(2, batch_size, 3, IMAGE_SIZE, IMAGE_SIZE, device=model.device) - 1
    batch = {"A": paintings, "B": photos, "A_paths": [], "B_paths": []}
    if experiment == "cut":
        model.data_dependent_initialize(batch)
    durations = []
    for _ in range(WINDOW_COUNT):
        start_time = time.perf_counter()
        for _ in range(window):
            model.set_input(batch)
            model.optimize_parameters()
        if has_gpu:
            torch.cuda.synchronize()
        durations.append(time.perf_counter() - start_time)
    return statistics.median(durations[1:]) / (window * batch_size)


def main() -> None:
    has_gpu = torch.cuda.is_available()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--experiments", nargs="+", help="default: dstn; with --peer, all that it implements")
    parser.add_argument("--batch", type=int, nargs="+", default=[1, 8] if has_gpu else [1])
    parser.add_argument("--window", type=int, default=50 if has_gpu else 1, help="steps between log rows")
    parser.add_argument("--peer", type=Path)
    parser.add_argument("overrides", nargs="*")
    options = parser.parse_args()
    os.environ["WANDB_MODE"] = "offline"
    print(torch.cuda.get_device_name() if has_gpu else f"CPU, {torch.get_num_threads()} threads")
    for experiment in options.experiments or (PEER_ARGUMENTS if options.peer else ["dstn"]):
        for batch_size in options.batch:
            overrides = [f"experiment={experiment}", f"dataset.batch_size={batch_size}", *options.overrides]
            tuned = time_training(overrides, options.window)
            if options.peer:
                baseline_seconds = time_peer(options.peer, experiment, batch_size, options.window)
                baseline_name, note = "the authors' code", ""
            else:
                plain = time_training(["trainer=plain", *overrides], options.window)
                error = max(
                    abs(tuned.first_losses[name] / value - 1) for name, value in plain.first_losses.items()
                )
                baseline_seconds = plain.seconds_per_pair
                baseline_name, note = "trainer=plain", f"; losses within {error:.1%} in the first window"
            print(
                f"{experiment}, batch {batch_size}: {1000 * tuned.seconds_per_pair:.1f} ms a pair, "
                f"{baseline_seconds / tuned.seconds_per_pair:.2f}x {baseline_name} "
                f"({1000 * baseline_seconds:.1f} ms); compilation {tuned.compile_seconds:.0f} s{note}",
                flush=True,
            )


if __name__ == "__main__":
    main()
