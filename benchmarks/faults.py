"""Fault injection and long runs with a very small model on the CPU: kills, signals and large data sets.

python -m benchmarks.faults [kills] [ranks] [memory] [growth]

`ranks` reads /proc, so it needs Linux.
"""

import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.timing import time_command
from painting2photo.data.builtin import draw_scene, ensure_builtin_dataset

KILL_COUNT = 20
EXIT_TIMEOUT_SECONDS = 120


def get_tiny_overrides() -> list[str]:
    return [
        *["model=tiny", "model.generator.width=4", "model.generator.blocks=1", "model.discriminator.width=4"],
        *["dataset.size=32", "loss.gamma=0", "evaluator=none", "logger=csv", "trainer.accelerator=cpu"],
        *["trainer.progress_bar=false", f"dataset.root={ensure_builtin_dataset()}"],
    ]


def list_checkpoints(run_directory: Path) -> set[Path]:
    return set(run_directory.glob("checkpoints/step*.ckpt"))


def start_training(run_directory: Path, *overrides: str) -> subprocess.Popen:
    """Start a run, and return its process once it has saved a new checkpoint."""
    existing_checkpoints = list_checkpoints(run_directory)
    arguments = [sys.executable, "-m", "painting2photo.train", *overrides]
    process = subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while not list_checkpoints(run_directory) - existing_checkpoints:
        assert process.poll() is None, f"train exited with code {process.returncode} before a checkpoint"
        time.sleep(0.02)
    return process


def measure_kill_recovery(work_directory: Path) -> None:
    """The run saves a checkpoint at every step, so that some kills interrupt a write."""
    killed_directory, reference_directory = work_directory / "killed", work_directory / "uninterrupted"
    rng = random.Random(0)
    interrupted_write_count = 0
    overrides = [
        *get_tiny_overrides(),
        "checkpoint.every=1",
        "trainer.log_every=1",
        f"output={killed_directory}",
    ]
    for _ in range(KILL_COUNT):
        process = start_training(killed_directory, *overrides)
        time.sleep(rng.uniform(0, 0.4))
        process.kill()
        process.wait()
        if any(killed_directory.rglob("*.partial")):
            interrupted_write_count += 1
        overrides = [f"resume={killed_directory}"]
    last_step = int(max(list_checkpoints(killed_directory)).stem.removeprefix("step-"))
    max_steps = f"trainer.max_steps={last_step + 5}"
    time_command("train", *overrides, max_steps)
    time_command("train", *get_tiny_overrides(), max_steps, f"output={reference_directory}")
    resumed_model = (killed_directory / "model.safetensors").read_bytes()
    is_equal = resumed_model == (reference_directory / "model.safetensors").read_bytes()
    print(
        f"{KILL_COUNT} kills, {interrupted_write_count} of them while writing a file; "
        f"equal to an uninterrupted run: {is_equal}"
    )


def is_process_running(pid: int) -> bool:
    try:
        state = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except FileNotFoundError, ProcessLookupError:
        return False
    return state != "Z"


def find_second_rank(first_rank: subprocess.Popen) -> int:
    """Return the pid of the child process of `first_rank` that runs the train command."""
    child_pids = Path(f"/proc/{first_rank.pid}/task/{first_rank.pid}/children").read_text().split()
    (pid,) = [
        pid for pid in child_pids if b"painting2photo.train" in Path(f"/proc/{pid}/cmdline").read_bytes()
    ]
    return int(pid)


def measure_rank_signals(work_directory: Path) -> None:
    cases = [(signal.SIGTERM, [0]), (signal.SIGINT, [0, 1]), (signal.SIGKILL, [0]), (signal.SIGKILL, [1])]
    for index, (signal_number, ranks) in enumerate(cases):
        run_directory = work_directory / f"signal-{index}"
        overrides = "trainer.devices=2", "checkpoint.every=20", f"output={run_directory}"
        process = start_training(run_directory, *get_tiny_overrides(), *overrides)
        pids = [process.pid, find_second_rank(process)]
        start = time.monotonic()
        for rank in ranks:
            os.kill(pids[rank], signal_number)
        process.wait(EXIT_TIMEOUT_SECONDS)
        while is_process_running(pids[1]) and time.monotonic() < start + EXIT_TIMEOUT_SECONDS:
            time.sleep(0.05)
        print(
            f"{signal_number.name} to ranks {ranks}: exit {process.returncode} "
            f"after {time.monotonic() - start:.1f} s, saved: {(run_directory / 'results.json').exists()}"
        )


def measure_peak_memory(work_directory: Path) -> None:
    for step_count in 500, 5000:
        overrides = f"trainer.max_steps={step_count}", "checkpoint.every=200"
        cost = time_command(
            "train", *get_tiny_overrides(), *overrides, f"output={work_directory}/{step_count}"
        )
        print(f"{step_count} steps: {cost.seconds:.0f} s, peak {1000 * cost.gigabytes:.0f} MB")


def measure_dataset_scaling(work_directory: Path) -> None:
    draw_scene((3, 0), 48, 40, ink=True).save(work_directory / "image.jpg")
    data = (work_directory / "image.jpg").read_bytes()
    for image_count in 6000, 60_000:
        root = work_directory / f"dataset-{image_count}"
        for domain in "paintings", "photos":
            (root / domain).mkdir(parents=True)
            for index in range(image_count // 2):
                (root / domain / f"{index}.jpg").write_bytes(data)
        run_directory = work_directory / f"run-{image_count}"
        train_overrides = f"dataset.root={root}", "trainer.max_steps=20", f"output={run_directory}"
        translate_overrides = f"input={root}", f"model={run_directory}", f"output={run_directory}/out"
        costs = {
            "train, 20 steps": time_command("train", *get_tiny_overrides(), *train_overrides),
            "translate": time_command("translate", *translate_overrides, "device=cpu"),
        }
        for name, cost in costs.items():
            print(f"{image_count} images, {name}: {cost.seconds:.1f} s, {1000 * cost.gigabytes:.0f} MB")


BENCHMARKS = {
    "kills": measure_kill_recovery,
    "ranks": measure_rank_signals,
    "memory": measure_peak_memory,
    "growth": measure_dataset_scaling,
}


def main() -> None:
    names = sys.argv[1:] or list(BENCHMARKS)
    if unknown_names := set(names) - set(BENCHMARKS):
        sys.exit(f"unknown benchmark {', '.join(unknown_names)}: choose among {', '.join(BENCHMARKS)}")
    with tempfile.TemporaryDirectory() as work_directory:
        os.environ["PAINTING2PHOTO_CACHE"] = f"{work_directory}/cache"
        for name in dict.fromkeys(names):
            BENCHMARKS[name](Path(work_directory))


if __name__ == "__main__":
    main()
