"""Reading and comparing the run directories of the training tests."""

import csv
import json
import time

import torch


def read_results(run_directory):
    return json.loads((run_directory / "results.json").read_text())


def read_metric(run_directory, name):
    """Return the logged values of the metric `name`, by step."""
    rows = csv.DictReader((run_directory / "metrics.csv").read_text().splitlines())
    return {int(row["step"]): float(row[name]) for row in rows if row[name]}


def load_training_state(run_directory):
    """Return the last checkpoint's step, weights, optimizer state, image pools and per-rank buffers."""
    checkpoint = torch.load(max(run_directory.glob("checkpoints/*.ckpt")), weights_only=True)
    return {
        "step": checkpoint["global_step"],
        "weights": checkpoint["state_dict"],
        "optimizers": [optimizer["state"] for optimizer in checkpoint["optimizer_states"]],
        "pools": checkpoint["painting2photo"]["pools"],
        "buffers_by_rank": checkpoint["painting2photo"]["buffers_by_rank"],
    }


def assert_runs_equal(actual, expected):
    torch.testing.assert_close(load_training_state(actual), load_training_state(expected), rtol=0, atol=0)
    assert (actual / "model.safetensors").read_bytes() == (expected / "model.safetensors").read_bytes()


def wait_until(condition, timeout=300):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)
