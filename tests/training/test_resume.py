"""Resuming after a step limit, a signal, a full disk or divergence."""

import errno
import gc
import os
import shutil
import signal
import subprocess
import sys
import time

import pytest
import torch

from painting2photo.training.step import TrainingStep
from tests.runs import assert_runs_equal, load_training_state, wait_until


def read_loss_rows(run_directory):
    return [line.split(",")[:-3] for line in (run_directory / "metrics.csv").read_text().splitlines()]


@pytest.mark.parametrize("recipe", ["tiny_overrides", "tiny_fast_overrides", "tiny_dualgan_overrides"])
def test_resumed_run_equals_uninterrupted_run(run_command, request, tmp_path, recipe):
    overrides = [*request.getfixturevalue(recipe), "trainer.max_time=null", "optimizer.epochs=3"]
    run_command("train", *overrides, "trainer.max_steps=9", "output=whole")
    run_command("train", *overrides, "trainer.max_steps=4", "output=parts")
    run_command("train", "resume=parts", "trainer.max_steps=9")
    assert_runs_equal(tmp_path / "whole", tmp_path / "parts")
    run_command("train", "resume=parts")  # Resuming a finished run changes nothing.
    assert_runs_equal(tmp_path / "whole", tmp_path / "parts")


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_signaled_run_resumes_bit_for_bit(
    run_command, assert_command_fails, tiny_overrides, tmp_path, signal_number
):
    overrides = [
        *tiny_overrides,
        "trainer.max_steps=40",
        "checkpoint.every=7",
        "trainer.log_every=3",
        "optimizer.epochs=7",
    ]
    command = [sys.executable, "-m", "painting2photo.train", *overrides, "output=killed"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        wait_until(lambda: process.poll() is not None or list(tmp_path.glob("killed/checkpoints/*.ckpt")))
        time.sleep(0.1)
        process.send_signal(signal.SIGSTOP)
        try:
            assert "in use by another run" in assert_command_fails("train", "resume=killed")
        finally:
            process.send_signal(signal_number)
            process.send_signal(signal.SIGCONT)
        output = process.communicate(timeout=120)[0]
    stop_step = load_training_state(tmp_path / "killed")["step"]
    assert stop_step < 40
    if signal_number != signal.SIGKILL:
        assert process.returncode == 128 + signal_number and f"Saved at step {stop_step}." in output
    run_command("train", "resume=killed")
    run_command("train", *overrides, "output=whole")
    assert_runs_equal(tmp_path / "whole", tmp_path / "killed")
    if signal_number == signal.SIGKILL:
        assert read_loss_rows(tmp_path / "killed") == read_loss_rows(tmp_path / "whole")


def test_run_resumes_with_different_tuning(run_command, tiny_overrides, tmp_path):
    overrides = ["trainer=plain", *tiny_overrides, "trainer.max_steps=4", "checkpoint.every=2"]
    run_command("train", *overrides, "output=whole")
    shutil.copytree(tmp_path / "whole", tmp_path / "parts", ignore=lambda *_: ["step-0000004.ckpt"])
    run_command(
        "train",
        "resume=parts",
        "trainer=tuned",
        "trainer.tuning.channels_last=true",
        "trainer.tuning.bf16=false",
    )
    plain, tuned = load_training_state(tmp_path / "whole"), load_training_state(tmp_path / "parts")
    assert plain["step"] == tuned["step"] == 4
    expected, actual = (state["optimizers"][0][0]["exp_avg_sq"] for state in (plain, tuned))
    assert (expected - actual).norm() < 0.05 * expected.norm()


@pytest.fixture
def run_directory(trained_run_directory, tmp_path):
    return shutil.copytree(trained_run_directory, tmp_path / "run")


def test_full_disk_keeps_the_last_checkpoint(
    assert_command_fails, run_directory, trained_run_directory, monkeypatch
):
    def fsync_small_files(descriptor, sync=os.fsync):
        if os.fstat(descriptor).st_size > 50_000:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        sync(descriptor)

    monkeypatch.setattr(os, "fsync", fsync_small_files)
    assert "No space left" in assert_command_fails("train", "resume=run", "trainer.max_steps=4")
    assert_runs_equal(run_directory, trained_run_directory)
    assert len(os.listdir(run_directory / "checkpoints")) == 1


def test_nan_stops_the_run_and_keeps_the_last_checkpoint(
    assert_command_fails, run_directory, trained_run_directory, monkeypatch
):
    def run_diverging_step(self, inputs, step=TrainingStep.__call__):
        values = step(self, inputs)
        self.optimizers.generator_parameters[0].data.fill_(float("nan"))
        return values

    monkeypatch.setattr(TrainingStep, "__call__", run_diverging_step)
    assert "diverged" in assert_command_fails(
        "train", "resume=run", "trainer.max_steps=9", "checkpoint.every=1"
    )
    assert_runs_equal(run_directory, trained_run_directory)


def test_untrusted_checkpoint_runs_no_code(assert_command_fails, run_directory, tmp_path):
    class MaliciousPickle:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "executed"),)

    torch.save({"state_dict": MaliciousPickle()}, run_directory / "checkpoints/step-0000009.ckpt")
    torch.save({"model.1.weight": MaliciousPickle()}, tmp_path / "latest_net_G.pth")
    assert "holds more than data" in assert_command_fails("train", "resume=run")
    assert "other than weights" in assert_command_fails(
        "translate", "input=run/samples", "model=latest_net_G.pth"
    )
    assert not (tmp_path / "executed").exists()


def test_resume_rejects_a_recipe_change(assert_command_fails, run_directory):
    assert "init_from=" in assert_command_fails("train", "resume=run", "loss.gamma=0")


def test_training_steps_leak_no_tensors(run_command, tiny_overrides, monkeypatch):
    tensor_counts = []

    def count_tensors_and_step(self, inputs, step=TrainingStep.__call__):
        tensor_counts.append(
            sum(type(x) is torch.Tensor for x in gc.get_objects()) if len(tensor_counts) in (14, 44) else 0
        )
        return step(self, inputs)

    gc.collect()
    monkeypatch.setattr(TrainingStep, "__call__", count_tensors_and_step)
    run_command(
        "train",
        *tiny_overrides,
        "loss.gamma=0",
        "trainer.max_steps=45",
        "trainer.log_every=5",
        "checkpoint.every=10",
    )
    assert 0 < tensor_counts[44] <= tensor_counts[14]
