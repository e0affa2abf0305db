"""A user's evaluator, from `evaluator.more` to the report."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch

from painting2photo.evaluation.base import EvaluationResult, Evaluator, MetricSpec

NO_NETWORKS = "evaluator=quality", "evaluator.quality=false", "logger=csv"


class ConstantEvaluator(Evaluator):
    def __init__(self, paintings, value=0.25, format_spec=".1%", direction="max"):
        self.value = value
        self.painting_count = len(paintings)
        self.metric_specs = {"gain": MetricSpec("gain_&_loss", format_spec, direction)}

    def evaluate(self, context):
        torch.rand(1)
        assert [image.size for image in context.translations] == [x.size for x in context.list_paintings()]
        for images in context.get_image_sets().values():
            assert [image.mode for image in images] == ["RGB"] * self.painting_count
            assert images[-2:] == [images[self.painting_count - 2], images[-1]]
        return EvaluationResult(
            translated={"gain": torch.tensor(self.value), "count": np.int64(self.painting_count)},
            image_rows={
                "thumbnails": {"translated": [image.resize((16, 16)) for image in context.translations]}
            },
        )


def create_overrides(name="mine", **arguments):
    values = {"_target_": f"{__name__}.ConstantEvaluator", **arguments}
    return [f"+evaluator.more.{name}.{key}={value}" for key, value in values.items()]


def test_user_metrics_reach_every_table_and_do_not_change_training(
    run_command, tiny_overrides, dataset, trained_run_directory
):
    overrides = *tiny_overrides, *NO_NETWORKS, "evaluator.every=1"
    run_command("train", *overrides, *create_overrides(), "output=runs/train")
    assert Path("runs/train/model.safetensors").read_bytes() == (
        (trained_run_directory / "model.safetensors").read_bytes()
    )
    assert "translated/gain" in Path("runs/train/metrics.csv").read_text()
    overrides = "model=runs/train", f"dataset.root={dataset}", *NO_NETWORKS, *create_overrides(value=0.5)
    assert "gain" in run_command("evaluate", *overrides, "name=again", "output=runs/evaluate").out
    stored_specs = json.loads(Path("runs/evaluate/results.json").read_text())["metric_specs"]
    assert stored_specs["gain"] == {"label": "gain_&_loss", "format": ".1%", "direction": "max"}

    run_command("report", "input=runs")
    expected_texts = {
        "tables.md": [
            r"| gain\_\&\_loss | count |",
            "| 25.0% | 5 |",
            "| 50.0% | 5 |",
            "Higher is better: gain",
        ],
        "tables.tex": [r"gain\_\&\_loss & count", r"25.0\% & 5", r"50.0\% & 5"],
        "index.html": [
            "<th>gain_&amp;_loss</th>",
            '<td data-label="gain_&amp;_loss">25.0%</td>',
            "<h3>thumbnails</h3>",
        ],
        "results.csv": ["translated/gain", ",0.25,", ",0.5,"],
    }
    for name, texts in expected_texts.items():
        for text in texts:
            assert text in Path("report", name).read_text()


@pytest.mark.parametrize(
    "overrides, expected_message",
    [
        (["+evaluator.more.mine._target_=pathlib.Path"], "must be a subclass"),
        (["+evaluator.more.mine=3"], "evaluator.more.mine=3"),
        (create_overrides(typo=1), "typo"),
        (create_overrides(format_spec="d"), "format=d"),
        (create_overrides(direction="up"), "direction=up"),
        (create_overrides("first") + create_overrides("second"), "uses the key gain"),
        (["published_row=Mine"], "published_row=Mine is not one of"),
    ],
)
def test_invalid_settings_give_one_error_line(assert_command_fails, dataset, overrides, expected_message):
    arguments = f"input={dataset}/testA", f"dataset.root={dataset}", *NO_NETWORKS, *overrides
    assert expected_message in assert_command_fails("evaluate", *arguments)
