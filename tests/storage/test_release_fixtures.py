"""Run directories, an evaluation and a probe, as the commit ec8f289 stored them."""

import json
import zipfile
from pathlib import Path

import pytest

ARCHIVE = Path(__file__).parents[1] / "fixtures/release-ec8f289.zip"
NETWORK_OVERRIDES = [
    f"evaluator.networks.{label}.{setting}"
    for label in ("inception", "dinov2")
    for setting in ("name=test_vit", "weights=weights/vit.safetensors", "size=64")
]


@pytest.fixture(autouse=True)
def extract_archive(tmp_path):
    zipfile.ZipFile(ARCHIVE).extractall(tmp_path)


def read_json(path):
    return json.loads(Path(path).read_text())


def read_table_rows(path):
    return [line for line in Path(path).read_text().splitlines() if line.startswith("|")]


def test_backdrop_run_resumes_with_the_stored_losses(run_command):
    run_command("train", "resume=flower", "trainer.max_steps=3")
    assert read_json("flower/results.json")["losses"] == pytest.approx(
        read_json("next-losses.json"), rel=0.01
    )


def test_repeated_sweep_finds_its_finished_jobs_and_each_resumes(run_command):
    output = run_command("train", *read_json("sweep-arguments.json")).out
    job_directories = [path.parent for path in Path("sweep").glob("*/results.json")]
    assert output.count("Finished already") == len(job_directories) == 2
    run_command("train", f"resume={job_directories[0]}", "trainer.max_steps=3")
    assert read_json(job_directories[0] / "results.json")["steps"] == 3


def test_report_has_the_stored_rows(run_command):
    run_command("report", "input=[flower,sweep,evaluation]")
    assert read_table_rows("report/tables.md") == read_table_rows("expected-tables.md")


def test_probe_gives_the_stored_predictions(run_command):
    overrides = [
        "dataset.root=data",
        "evaluator=quality",
        "evaluator.judges=[probe.safetensors]",
        "logger=csv",
    ]
    run_command("evaluate", "model=flower/model.safetensors", *overrides, *NETWORK_OVERRIDES, "output=again")
    actual, expected = (
        read_json(f"{name}/results.json")["details"]["classification/dinov2"]
        for name in ("again", "evaluation")
    )
    assert actual == expected
