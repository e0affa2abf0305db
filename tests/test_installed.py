"""The built wheel, used from the example project outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import torch
from hatchling.builders.wheel import WheelBuilder

REPOSITORY_ROOT = Path(__file__).parents[1]
COMMANDS = ["train", "translate", "export", "sandpaint", "evaluate", "finetune", "report", "survey", "studio"]
# One process saves the imports. Before each command, it forgets what earlier commands imported and trusted.
SCRIPT = """
import importlib, json, runpy, sys
import painting2photo
from painting2photo import extensions
from painting2photo.networks.generators import registry

site_directory, commands = sys.argv[1], json.loads(sys.argv[2])
assert painting2photo.__file__.startswith(site_directory), painting2photo.__file__
for name, *arguments in commands:
    extensions._trusted_modules.clear()
    registry._generator_classes.pop("gated_residual", None)
    for module_name in [key for key in sys.modules if key.startswith("my_")]:
        del sys.modules[module_name]
    sys.argv = [name, *arguments]
    importlib.import_module(f"painting2photo.{name}").main()
runpy.run_path("../python_api.py")
"""


def read_json(path):
    return json.loads(path.read_text())


def test_example_project_runs_against_the_wheel(dataset, weights, tmp_path):
    (wheel,) = WheelBuilder(str(REPOSITORY_ROOT)).build(directory=str(tmp_path), versions=["standard"])
    site_directory = tmp_path / "site"
    zipfile.ZipFile(wheel).extractall(site_directory)
    project = shutil.copytree(REPOSITORY_ROOT / "examples", tmp_path / "examples") / "project"
    common = [f"dataset.root={dataset}", "logger=csv", "evaluator=quality", "evaluator.quality=false"]
    train = [
        *["train", "experiment=mine", *common, "dataset.size=32", "dataset.scale=48"],
        *[f"model.backbone.weights={weights['resnet']}", "trainer.accelerator=cpu", "trainer.max_time=null"],
    ]
    evaluator = "+evaluator.more.saturation._target_=my_evaluators.SaturationEvaluator"
    commands = [
        [*train, "trainer.max_steps=4", "output=unbroken"],
        [*train, "trainer.max_steps=2", "output=run"],
        ["train", "resume=run", "trainer.max_steps=4"],
        ["translate", f"input={dataset}/testA", "model=run", "output=translations"],
        ["evaluate", "model=run", *common, evaluator, "output=evaluation"],
        ["export", "model=run", "output=small.safetensors"],
        ["report", "input=run"],
    ]
    subprocess.run(
        [sys.executable, "-c", SCRIPT, site_directory, json.dumps(commands)],
        cwd=project,
        env=os.environ | {"PYTHONPATH": str(site_directory)},
        check=True,
    )

    results = read_json(project / "run/results.json")
    assert (results["name"], results["published_row"]) == ("Gated residual", None)
    assert results["losses"]["edges_to_photo"] > 0
    resumed, unbroken = (
        torch.load(project / name / "checkpoints/step-0000004.ckpt")["state_dict"]
        for name in ("run", "unbroken")
    )
    torch.testing.assert_close(resumed, unbroken, rtol=0, atol=0)
    term_state = {key.rpartition(".")[2]: value for key, value in resumed.items() if ".edges." in key}
    assert term_state["log_gain"] != 0 and term_state["mean_strength"] != 1
    assert (project / "run/edge_gain.txt").read_text().split()[::2] == ["2", "4"]
    assert len(list(project.glob("translations/*.png"))) == 5
    saturation = read_json(project / "evaluation/results.json")["translated"]["saturation"]
    assert saturation == pytest.approx(results["translated"]["saturation"], abs=0.02)
    assert (project / "small.safetensors").is_file()
    tables = (project / "report/tables.md").read_text()
    assert "Gated residual" in tables and "Saturation" in tables
    assert len(list(project.glob("outputs/python_api/*.png"))) == 3


@pytest.mark.parametrize("command", COMMANDS)
def test_help_is_short_and_starts_with_an_example(run_command, command):
    lines = run_command(command, "--help").out.splitlines()
    assert lines[0].startswith(f"python -m painting2photo.{command} ") and len(lines) < 45
