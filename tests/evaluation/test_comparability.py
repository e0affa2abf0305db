"""Scores come from held-out images, and a report pools only those that are comparable."""

import dataclasses
import json
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from painting2photo.inference.catalog import find_model
from painting2photo.inference.model_file import load_model, save_model

NETWORK_NOTE = "do not use the standard FID network"
NO_SCORES = "evaluator=quality", "evaluator.quality=false", "logger=csv"


def read_results(directory):
    return json.loads(Path(directory, "results.json").read_text())


def write_results(directory, results):
    Path(directory).mkdir(parents=True)
    Path(directory, "results.json").write_text(json.dumps(results))


def read_report(run_command):
    """Return tables.md, and the method and seed count of each translated row."""
    run_command("report", "input=scores")
    text = Path("report/tables.md").read_text()
    rows = [line.strip("| ").split(" | ") for line in text.splitlines() if line.startswith("| ")]
    return text, [(row[0], int(row[1])) for row in rows if row[1].isdigit()]


@pytest.fixture
def quality_overrides(trained_run_directory, dataset, tiny_evaluator_overrides):
    return (
        f"model={trained_run_directory}",
        f"dataset.root={dataset}",
        "evaluator=quality",
        *tiny_evaluator_overrides,
        "logger=csv",
    )


def test_different_models_at_one_path_get_separate_rows(run_command, trained_run_directory, dataset):
    for index, model in enumerate([trained_run_directory, "landscape", "landscape"]):
        shutil.copyfile(find_model(model), "mine.safetensors")
        overrides = "model=mine.safetensors", "scale=32", f"dataset.root={dataset}", *NO_SCORES
        run_command("evaluate", *overrides, f"output=scores/{index}")
    assert read_results("scores/0")["version"] == version("painting2photo")
    first, second = (read_results(f"scores/{index}")["hashes"]["model_file"][:8] for index in range(2))
    assert set(read_report(run_command)[1]) == {
        (f"mine.safetensors (model\\_file=sha256:{first})", 1),
        (f"mine.safetensors (model\\_file=sha256:{second})", 1),
        (f"mine.safetensors (model\\_file=sha256:{second}, repeat 2)", 1),
    }


def test_equal_seeds_are_not_pooled(run_command, trained_run_directory):
    for index, seed in enumerate([0, 0, 1]):
        write_results(f"scores/{index}", read_results(trained_run_directory) | {"seed": seed})
    assert read_report(run_command)[1] == [("DSTN", 2), ("DSTN (repeat 2)", 1)]


def test_runs_on_different_training_images_are_not_pooled(run_command, tiny_overrides, dataset):
    root = shutil.copytree(dataset, Path("data"))
    for seed in range(2):
        shutil.copy(root / f"trainB/{seed}.png", root / "trainB/5.png")
        run_command("train", *tiny_overrides, "dataset.root=data", f"seed={seed}", f"output=scores/{seed}")
    assert [seed_count for _, seed_count in read_report(run_command)[1]] == [1, 1]


def test_test_sets_are_identified_by_content(run_command, trained_run_directory, dataset):
    for index, name in enumerate(["a/data", "b/renamed", "c/data"]):
        root = shutil.copytree(dataset, Path(name))
        if index == 2:
            shutil.copy(root / "trainA/0.png", root / "testA/0.png")
        run_command(
            "evaluate",
            f"model={trained_run_directory}",
            f"dataset.root={root}",
            *NO_SCORES,
            f"output=scores/{index}",
        )
    titles = [line for line in read_report(run_command)[0].splitlines() if line.startswith("#")]
    assert [title.partition(".")[0] for title in titles] == ["### data", "### data (test set 2)"]


def test_references_are_stored_and_never_pooled(run_command, quality_overrides):
    assert NETWORK_NOTE in run_command("evaluate", *quality_overrides, "output=scores/0").out
    run_command("evaluate", *quality_overrides, "evaluator.reference=test_and_train", "output=scores/1")
    run_command("evaluate", *quality_overrides, "evaluator.networks.inception.size=48", "output=scores/2")
    results = read_results("scores/0")
    del results["details"]["reference"]
    write_results("scores/3", results)
    text, _ = read_report(run_command)
    assert text.count("| raw paintings |") == text.count(NETWORK_NOTE) == 4
    assert text.count("4 test photos and 0 training photos") == 2
    assert "4 test photos and 6 training photos" in text and "The reference was not stored" in text
    for name in "index.html", "tables.tex", "results.csv":
        assert NETWORK_NOTE in Path("report", name).read_text()


def test_dataset_with_one_test_photo_records_its_training_reference(run_command, quality_overrides, dataset):
    shutil.copytree(dataset, "data", ignore=shutil.ignore_patterns("testB"))
    output = run_command("evaluate", *quality_overrides, "dataset.root=data", "output=scores").out
    assert "fewer than two test photos" in output
    reference = read_results("scores")["details"]["reference"]
    assert (reference["test_photos"], reference["training_photos"]) == (1, 5)


def test_train_prints_its_kid_in_the_last_line(run_command, tiny_overrides, tiny_evaluator_overrides):
    output = run_command(
        "train", *tiny_overrides, "evaluator=quality", *tiny_evaluator_overrides, "output=run"
    ).out
    last_line = output.splitlines()[-1]
    assert last_line.startswith("Finished at step 2") and NETWORK_NOTE in output
    assert f"{read_results('run')['translated']['kid']:.1f}" in last_line


@pytest.fixture(scope="module")
def unsplit_root(labeled_dataset, tmp_path_factory):
    root = tmp_path_factory.mktemp("unsplit")
    for name in "paintings/a", "paintings/b", "photos/a":
        shutil.copytree(labeled_dataset / "trainB", root / name)
    return root


@pytest.mark.parametrize("test_share, holdout", [(0.4, 0.0), (0.0, 0.4), (0.3, 0.3)])
def test_exported_model_keeps_its_split(run_command, tiny_overrides, unsplit_root, test_share, holdout):
    split = f"dataset.test_share={test_share}", f"dataset.holdout={holdout}"
    run_command("train", *tiny_overrides, f"dataset.root={unsplit_root}", *split, "output=run")
    run_command("export", "model=run", "output=exported.safetensors")
    overrides = "model=exported.safetensors", f"dataset.root={unsplit_root}", *NO_SCORES
    assert "training images" not in run_command("evaluate", *overrides, "output=default").out
    expected = {"test_share": test_share, "holdout": 0.0 if test_share else holdout}
    assert read_results("default")["split"] == expected
    for name in "test_share", "holdout":
        output = run_command("evaluate", *overrides, f"dataset.{name}=0.6", f"output={name}").out
        assert "training images are scored" in output


def test_model_without_a_split_needs_an_explicit_test_fraction(
    run_command, assert_command_fails, trained_run_directory, unsplit_root
):
    save_model(dataclasses.replace(load_model(trained_run_directory), split=None), Path("old.safetensors"))
    overrides = "model=old.safetensors", f"dataset.root={unsplit_root}", *NO_SCORES
    assert "pass the dataset.test_share" in assert_command_fails("evaluate", *overrides)
    run_command("evaluate", *overrides, "dataset.test_share=0.4", "output=scores")
    assert read_results("scores")["split"]["test_share"] == 0.4


def test_importing_figures_changes_no_global_state():
    program = """
import warnings, matplotlib.figure, painting2photo.io.discovery
before = dict(matplotlib.rcParams.copy()), list(warnings.filters)
import painting2photo.reporting.figures
assert dict(matplotlib.rcParams.copy()) == before[0]
assert not [entry for entry in warnings.filters if entry not in before[1] and "Glyph" in str(entry)]
"""
    subprocess.run([sys.executable, "-c", program], check=True)
