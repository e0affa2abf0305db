"""A stored file never makes a command import a module."""

import shutil
import sys
from pathlib import Path

import pytest
import yaml

from painting2photo.networks.generators import registry

MODULE_SOURCE = """
import pathlib
import pytorch_lightning as pl
from painting2photo.networks.generators import register_generator, resnet

pathlib.Path("imported").touch()

class Callback(pl.Callback): ...

@register_generator("own")
class OwnGenerator(resnet.ResNetGenerator): ...
"""
CHECKPOINT_CALLBACK = {"_target_": "pytorch_lightning.callbacks.ModelCheckpoint", "dirpath": "../elsewhere"}


@pytest.fixture(autouse=True)
def own_module(project_directory):
    Path("own_module.py").write_text(MODULE_SOURCE)
    yield
    forget_own_module()


def forget_own_module():
    sys.modules.pop("own_module", None)
    registry._generator_classes.pop("own", None)
    Path("imported").unlink(missing_ok=True)


def copy_run(source, changes):
    config_file = shutil.copytree(source, Path("run")) / "config.yaml"
    config = yaml.safe_load(config_file.read_text())
    for key, value in changes.items():
        *parents, leaf = key.split(".")
        node = config
        for parent in parents:
            node = node[parent]
        node[leaf] = value
    config_file.write_text(yaml.safe_dump(config))


@pytest.mark.parametrize(
    "changes, module_name",
    [
        ({"plugins": ["own_module"]}, "own_module"),
        ({"callbacks.own": {"_target_": "own_module.Callback"}}, "own_module"),
        ({"loss.terms.own": {"_target_": "own_module.Term", "weight": 1}}, "own_module"),
        ({"model.discriminator._target_": "own_module.Discriminator"}, "own_module"),
        ({"callbacks.own": CHECKPOINT_CALLBACK}, "pytorch_lightning.callbacks"),
    ],
)
def test_resume_refuses_an_unnamed_module(assert_command_fails, trained_run_directory, changes, module_name):
    copy_run(trained_run_directory, changes)
    assert f"plugins=[{module_name}]" in assert_command_fails("train", "resume=run")
    assert not Path("imported").exists()


def test_resume_accepts_a_named_module_and_early_stopping(run_command, trained_run_directory):
    early_stopping = {
        "_target_": "pytorch_lightning.callbacks.EarlyStopping",
        "monitor": "loss/cycle_to_photo",
    }
    callbacks = {"own": {"_target_": "own_module.Callback"}, "early_stopping": early_stopping}
    copy_run(trained_run_directory, {"callbacks": callbacks})
    output = run_command("train", "resume=run", "plugins=[own_module]", "trainer.max_steps=3").out
    assert "Finished at step 3" in output


def test_model_with_an_own_generator_needs_its_module_named(
    run_command, assert_command_fails, write_experiment, tiny_overrides, monkeypatch
):
    run_command("train", *tiny_overrides, "plugins=[own_module]", "model.generator.kind=own", "output=run")
    forget_own_module()
    monkeypatch.setattr("painting2photo.extensions._trusted_modules", [])
    translate = "translate", "input=run/samples", "model=run"
    assert "plugins=[MODULE]" in assert_command_fails(*translate)
    assert not Path("imported").exists()
    write_experiment("mine", "plugins: [own_module]")
    run_command(*translate)
    assert list(Path("out").iterdir())


def test_missing_plugin_gets_one_line(assert_command_fails):
    message = assert_command_fails("train", "plugins=[absent_module]")
    assert "cannot import absent_module" in message and "PYTHONPATH" in message
