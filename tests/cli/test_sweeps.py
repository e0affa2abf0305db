"""Repeated sweeps, job directories and the metric for Hydra's sweepers."""

import json
import shutil
from pathlib import Path

from hydra.experimental.callback import Callback

from painting2photo.cli.sweeps import find_job_directory_name


def test_repeated_sweep_compares_the_config_and_the_data(
    run_command, write_experiment, tiny_overrides, dataset
):
    shutil.copytree(dataset, "data")
    arguments = "train", "--multirun", "experiment=mine", *tiny_overrides[1:], "output=sweep"
    write_experiment("mine", "dataset: {root: data}\nloss: {beta: 3}")
    run_command(*arguments)
    (results_file,) = Path("sweep").glob("experiment-mine_*/results.json")
    stored_results = results_file.read_bytes()

    Path("data").rename("moved")
    write_experiment("mine", "dataset: {root: moved}\nloss: {beta: 3}\ncheckpoint: {keep: 1}")
    assert "Finished already" in run_command(*arguments).out

    write_experiment("mine", "dataset: {root: moved}\nloss: {beta: 4}")
    assert "loss.beta was 3.0, now 4.0" in run_command(*arguments, code=1).err

    write_experiment("mine", "dataset: {root: moved}\nloss: {beta: 3}")
    shutil.copy("moved/trainA/0.png", "moved/trainA/1.png")
    assert "trainA/1.png" in run_command(*arguments, code=1).err
    assert results_file.read_bytes() == stored_results


def test_job_directory_without_the_experiment_name_is_still_found():
    overrides = ["experiment=ablations", "row=dstn", "output=sweep"]
    name = find_job_directory_name(overrides, "sweep")
    assert name.startswith("experiment-ablations_row-dstn_")
    earlier_name = name.removeprefix("experiment-ablations_")
    Path("sweep", earlier_name).mkdir(parents=True)
    assert find_job_directory_name(overrides, "sweep") == earlier_name


def test_new_and_finished_jobs_return_the_optimized_metric(run_command, tiny_overrides, monkeypatch):
    return_values = []

    def record_return_value(self, config, job_return, **options):
        return_values.append(job_return.return_value)

    monkeypatch.setattr(Callback, "on_job_end", record_return_value)
    for _ in range(2):
        run_command("train", "-m", *tiny_overrides, "optimized_metric=loss/cycle_to_photo", "output=sweep")
    (results_file,) = Path("sweep").glob("*/results.json")
    expected = json.loads(results_file.read_text())["optimized_metric"]
    assert expected > 0 and return_values == [expected, expected]
