import json
import random

import pytest
import torch

from painting2photo.losses import LossTerm
from painting2photo.performance.capture_check import find_capture_obstacles


class StatefulLoss(LossTerm):
    """Keeps state, or reads a value, in the way that `mode` names."""

    def __init__(self, mode):
        super().__init__()
        self.mode = mode
        self.capturable = mode != "declared"
        self.call_count = 0
        self.register_buffer("total", torch.zeros(()))

    def forward(self, context):
        match self.mode:
            case "in_place":
                self.total.add_(1)
            case "assignment":
                self.total = self.total + 1
            case "counter":
                self.call_count += 1
            case "host_random":
                random.random()
            case "read_back":
                self.total.item()
        return context and context.outputs.translation.mean()


@pytest.mark.parametrize(
    "mode, expected",
    [
        ("in_place", []),
        ("declared", ["StatefulLoss.capturable is False"]),
        ("assignment", ["each step changes StatefulLoss.total on the host"]),
        ("counter", ["each step changes StatefulLoss.call_count on the host"]),
        ("host_random", ["each step changes Python's random generator on the host"]),
    ],
)
def test_host_state_changes_are_detected(mode, expected):
    term = StatefulLoss(mode)
    with find_capture_obstacles(term) as obstacles:
        term(None)
    assert obstacles == expected


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize("mode, expected_line_count", [("in_place", 0), ("read_back", 1), ("counter", 1)])
def test_uncapturable_term_trains_without_graph(
    run_command, tiny_overrides, tmp_path, mode, expected_line_count
):
    term = f"+loss.terms.mine={{_target_:{__name__}.StatefulLoss,weight:1,mode:{mode}}}"
    overrides = [
        "trainer.accelerator=gpu",
        "trainer.tuning.compile=false",
        "trainer.max_steps=6",
        "output=run",
    ]
    output = run_command("train", *tiny_overrides, term, *overrides).out
    assert output.count("without a CUDA graph") == expected_line_count
    assert json.loads((tmp_path / "run/results.json").read_text())["steps"] == 6
