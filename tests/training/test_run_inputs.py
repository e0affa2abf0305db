"""Resuming requires unchanged data, and a step that is not finite is never saved."""

import json
import os
import shutil

import pytest
import torch

from painting2photo.io import manifest
from painting2photo.io.manifest import build_manifest, describe_changes
from painting2photo.io.paths import hash_file
from painting2photo.training.step import TrainingStep


def read_run_files(directory):
    paths = [path for path in directory.rglob("*") if path.is_file()]
    return {path: path.read_bytes() for path in paths if path.name not in ("train.log", ".lock")}


@pytest.fixture
def run_directory(trained_run_directory, tmp_path):
    return shutil.copytree(trained_run_directory, tmp_path / "run")


@pytest.fixture
def moved_root(dataset, tmp_path):
    return shutil.copytree(dataset, tmp_path / "moved")


def test_resume_accepts_a_moved_root(run_command, run_directory, moved_root):
    assert (
        "Finished at step 3"
        in run_command("train", "resume=run", "dataset.root=moved", "trainer.max_steps=3").out
    )


def test_resume_names_added_removed_and_edited_files(assert_command_fails, run_directory, moved_root):
    (moved_root / "trainA/0.png").rename(moved_root / "trainA/new.png")
    shutil.copy(moved_root / "trainB/2.png", moved_root / "trainB/1.png")
    expected_files = read_run_files(run_directory)
    error = assert_command_fails("train", "resume=run", "dataset.root=moved", "trainer.max_steps=3")
    assert "1 added (trainA/new.png); 1 removed (trainA/0.png); 1 edited (trainB/1.png)" in error
    assert read_run_files(run_directory) == expected_files


def test_resume_without_a_manifest_compares_counts(assert_command_fails, run_directory, moved_root):
    (run_directory / "inputs.json").unlink()
    (moved_root / "trainB/0.png").unlink()
    expected_files = read_run_files(run_directory)
    error = assert_command_fails("train", "resume=run", "dataset.root=moved", "trainer.max_steps=3")
    assert "5 training photos, where the checkpoint has 6" in error
    assert read_run_files(run_directory) == expected_files


@pytest.mark.parametrize("content, expected", [("{", "damaged"), (json.dumps({"format": 99}), "newer")])
def test_resume_refuses_an_unreadable_manifest(assert_command_fails, run_directory, content, expected):
    (run_directory / "inputs.json").write_text(content)
    assert expected in assert_command_fails("train", "resume=run")


def test_hash_cache_rereads_only_edited_files(moved_root, monkeypatch):
    paths = sorted(moved_root.glob("trainA/*"))
    previous = build_manifest(moved_root, paths)
    stat = paths[1].stat()
    paths[1].write_bytes(bytes(stat.st_size))
    os.utime(paths[1], ns=(stat.st_atime_ns, stat.st_mtime_ns))
    read_names = []
    monkeypatch.setattr(manifest, "hash_file", lambda name: read_names.append(name) or hash_file(name))
    current = build_manifest(moved_root, paths)
    assert read_names == [str(paths[1])]
    assert describe_changes(previous, current) == "1 edited (trainA/1.png)"


@pytest.mark.parametrize("target", ["average", "optimizer", "loss"])
def test_non_finite_last_step_keeps_earlier_files(assert_command_fails, run_directory, monkeypatch, target):
    def run_diverging_step(self, inputs, run_step=TrainingStep.__call__):
        losses = run_step(self, inputs).clone()
        tensors = {
            "average": self.optimizers.average_parameters[0].data,
            "optimizer": next(iter(self.optimizers.generator.state.values()))["exp_avg_sq"],
            "loss": losses,
        }
        tensors[target].fill_(torch.inf)
        return losses

    monkeypatch.setattr(TrainingStep, "__call__", run_diverging_step)
    paths = [run_directory / "model.safetensors", *run_directory.glob("checkpoints/*")]
    expected_contents = [path.read_bytes() for path in paths]
    assert "diverged" in assert_command_fails(
        "train", "resume=run", "trainer.max_steps=3", "checkpoint.keep=1"
    )
    assert [path.read_bytes() for path in paths] == expected_contents


def test_finite_weights_that_overflow_fail_the_run(assert_command_fails, tiny_overrides, tmp_path):
    assert "diverged" in assert_command_fails(
        "train", *tiny_overrides, "optimizer.lr=1e30", "trainer.max_steps=1", "output=run"
    )
    assert not (tmp_path / "run/model.safetensors").exists()
