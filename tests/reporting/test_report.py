"""The report of a real sweep."""

import csv
import json
import pathlib
import shutil

import numpy as np
import pytest
import torch

import painting2photo
from painting2photo.config.published_rows import PUBLISHED_ROWS
from painting2photo.data.builtin import draw_scene
from painting2photo.networks.generators import build_generator
from painting2photo.reporting.bootstrap import estimate_ratio
from tests.conftest import call_command


@pytest.fixture(scope="module")
def sweep_arguments(tiny_overrides, tiny_evaluator_overrides, labeled_dataset, tmp_path_factory):
    overrides = [
        override for override in tiny_overrides if not override.startswith(("evaluator", "dataset.root"))
    ]
    output = tmp_path_factory.mktemp("sweep")
    return [
        "--multirun",
        "experiment=ablations",
        *overrides,
        f"dataset.root={labeled_dataset}",
        *tiny_evaluator_overrides,
        f"output={output}",
    ]


@pytest.fixture(scope="module")
def sweep_directory(sweep_arguments):
    assert call_command("train", *sweep_arguments) == 0
    return pathlib.Path(sweep_arguments[-1].removeprefix("output="))


def test_ablation_sweep_report_has_the_paper_tables(run_command, sweep_directory, tmp_path):
    run_command("report", f"input={sweep_directory}", "logger=wandb")
    rows = list(csv.DictReader((tmp_path / "report/results.csv").read_text("utf-8-sig").splitlines()))
    assert tuple(row["method"] for row in rows) == PUBLISHED_ROWS
    assert len({row["translated/kid"] for row in rows}) == 8 and len({row["raw/kid"] for row in rows}) == 1
    for name in "index.html", "tables.md", "tables.tex":
        text = (tmp_path / "report" / name).read_text()
        for expected_text in "Table 3", "Table 4", "93.56", "54.36", "other data", "CycleGAN + identity":
            assert expected_text in text
    (log,) = tmp_path.glob("report/wandb/offline-run-*/*.wandb")
    assert b"discs/comparison" in log.read_bytes() and b"discs/classification-dinov2" in log.read_bytes()


def test_repeated_sweep_skips_finished_jobs_and_resumes_the_others(
    run_command, sweep_arguments, sweep_directory
):
    (results_file,) = sweep_directory.glob("*row-dstn*/results.json")
    before = json.loads(results_file.read_text())
    results_file.unlink()
    assert run_command("train", *sweep_arguments).out.count("Finished already") == 7
    assert json.loads(results_file.read_text()) == before


def test_dualgan_trains_as_a_clipped_critic_and_translates_deterministically(sweep_directory):
    (directory,) = sweep_directory.glob("*row-dualgan*")
    checkpoint = torch.load(next(directory.glob("checkpoints/*")))
    critic_weights = [x for name, x in checkpoint["state_dict"].items() if "discriminator" in name]
    assert max(float(x.abs().max()) for x in critic_weights) == pytest.approx(0.01)
    generator, critic, _ = (optimizer["state"].get(0) for optimizer in checkpoint["optimizer_states"])
    assert (int(generator["step"]), int(critic["step"])) == (2, 6) and "square_avg" in critic
    image = draw_scene((0, 0), 70, 45, ink=True)
    assert painting2photo.load(directory)(image) == painting2photo.load(directory)(image)
    full_depth_generator = build_generator({"kind": "dualgan", "width": 4, "levels": 8})
    assert not torch.equal(*(full_depth_generator(torch.ones(1, 3, 256, 256)) for _ in range(2)))


def test_report_pools_seeds_separates_recipes_and_escapes_names(run_command, sweep_directory, page, tmp_path):
    (source,) = sweep_directory.glob("*row-dstn*")
    original = json.loads((source / "results.json").read_text())
    changes = [
        {"seed": 1, "translated": original["translated"] | {"kid": 10}},
        {"seed": 2, "translated": original["translated"] | {"kid": 14}},
        {"recipe": original["recipe"] | {"loss.gamma": 10}},
        {"name": "=1+1"},
        {"name": "<script>document.body.remove()</script> 50% a_b|c $x^"},
        {"finished": False},
    ]
    for index, change in enumerate(changes):
        directory = shutil.copytree(source, tmp_path / f"跑, [a]/{index}")
        (directory / "results.json").write_text(json.dumps(original | change))
    run_command("report", "input=跑, [a]", "logger=none")
    markdown = (tmp_path / "report/tables.md").read_text()
    assert (
        "| DSTN (loss.gamma=1.0) | 2 | 2 | 12.0 ± 2.8 |" in markdown
        and "| DSTN (loss.gamma=10) | 1 |" in markdown
    )
    assert r"50\% a\_b\textbar{}c \$x" in (tmp_path / "report/tables.tex").read_text()
    assert ",'=1+1," in (tmp_path / "report/results.csv").read_text("utf-8-sig")
    page.goto((tmp_path / "report/index.html").as_uri())
    assert "<script>" in page.inner_text("table") and "is not finished" in page.inner_text("body")
    assert page.locator(".wide img").count() == 5
    assert [chart.locator("img").count() for chart in page.locator(".panels").all()] == [2, 6]
    assert page.evaluate("[...document.images].filter(image => image.naturalWidth).length") == 13


def test_interval_matches_the_binomial_and_differences_are_paired():
    terms = np.stack([np.arange(400) < 100, np.ones(400)], 1)[None]
    margin = 1.96 * (0.25 * 0.75 / 400) ** 0.5
    assert estimate_ratio(terms) == pytest.approx((0.25, 0.25 - margin, 0.25 + margin), abs=0.005)
    assert estimate_ratio(terms, terms) == (0, 0, 0)


def test_invalid_input_gives_one_error_line_and_overwrites_nothing(
    assert_command_fails, trained_run_directory, tmp_path
):
    assert "no finished run" in assert_command_fails("report", "input=.")
    (tmp_path / "results.csv").write_text("mine")
    assert "overwrite=true" in assert_command_fails("report", f"input={trained_run_directory}", "output=.")
    assert (tmp_path / "results.csv").read_text() == "mine"
