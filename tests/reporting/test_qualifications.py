"""What a report shows beside the scores: published figures, unequal steps and stored images."""

import dataclasses
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from painting2photo.evaluation.grid_files import read_grid_row, write_grid_files
from painting2photo.storage.results import MetricSpec, RunResults

DOCUMENT_NAMES = "index.html", "tables.md", "tables.tex"
PUBLISHED_DSTN_ACCURACY = "93.56"
RESULTS = RunResults(name="mine", dataset="discs", recipe={}, finished=True, seed=0, steps=100)


@pytest.fixture
def render_report(run_command):
    """Return the documents of a report on RESULTS with each of `changes`."""

    def render_report(*changes):
        for index, change in enumerate(changes):
            dataclasses.replace(RESULTS, **change).save(Path(f"runs/{index}/results.json"))
        run_command("report", "input=runs")
        return [Path("report", name).read_text() for name in DOCUMENT_NAMES]

    return render_report


@pytest.mark.parametrize(
    "naming, is_published", [(["name=DSTN"], False), (["name=mine", "published_row=DSTN"], True)]
)
def test_published_figure_needs_a_declared_row(
    run_command, labeled_dataset, tiny_evaluator_overrides, naming, is_published
):
    overrides = "evaluator=quality", "evaluator.quality=false", "evaluator.classifiers=[dinov2]", "logger=csv"
    inputs = f"input={labeled_dataset}/testA", f"dataset.root={labeled_dataset}"
    run_command("evaluate", *inputs, *overrides, *tiny_evaluator_overrides, *naming, "output=scores")
    run_command("report", "input=scores")
    for name in DOCUMENT_NAMES:
        text = Path("report", name).read_text()
        assert "Table 3" in text
        assert (PUBLISHED_DSTN_ACCURACY in text) == ("other data" in text) == is_published


def test_unequal_steps_are_listed(render_report):
    documents = render_report({}, {"seed": 1, "steps": 120}, {"name": "timed", "steps": 70, "max_time": 60})
    for text in documents:
        assert "unequal numbers of steps (mine: 100 to 120; timed: 70, with trainer.max" in text


def test_equal_steps_and_evaluations_get_no_note(render_report):
    documents = render_report({}, {"name": "timed", "max_time": 60}, {"name": "external", "steps": None})
    assert not any("unequal" in text for text in documents)


@pytest.mark.parametrize("second_raw_score, is_flagged", [(1.001, False), (2.0, True)])
def test_metric_with_different_raw_scores_is_flagged(render_report, second_raw_score, is_flagged):
    scores = {"translated": {"gain": 3.0}, "metric_specs": {"gain": MetricSpec("gain")}}
    documents = render_report(
        scores | {"raw": {"gain": 1.0}}, scores | {"name": "other", "raw": {"gain": second_raw_score}}
    )
    assert all(("Not comparable between runs" in text) == is_flagged for text in documents)


@pytest.mark.parametrize("is_legacy", [False, True])
def test_grid_rows_are_read_from_cell_files_or_from_a_legacy_grid(tmp_path, is_legacy):
    gray_levels = {"raw": [0, 60, 120], "translated": [180, 240, 30]}
    for count in 3, 2:  # The second evaluation has fewer images.
        rows = {
            name: [Image.new("RGB", (32, 32), (level,) * 3) for level in levels[:count]]
            for name, levels in gray_levels.items()
        }
        write_grid_files(rows, tmp_path, "examples")
    if is_legacy:
        shutil.rmtree(tmp_path / "examples")
    else:
        (tmp_path / "examples.jpg").unlink()
    for name, levels in gray_levels.items():
        means = [np.mean(image) for image in read_grid_row(tmp_path, "examples", name)]
        assert means == pytest.approx(levels[:2], abs=2)
