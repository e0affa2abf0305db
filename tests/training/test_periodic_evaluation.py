"""How periodic evaluation interacts with the training clock, with failures and with `resume=`."""

import shutil
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest

from painting2photo.evaluation.base import EvaluationResult
from tests.runs import assert_runs_equal, load_training_state, read_metric, read_results
from tests.training.user_code import ScriptedEvaluator

USER_MODULE = "tests.training.user_code"
EARLY_STOPPING = ["callbacks=early_stopping", "callbacks.early_stopping.monitor=translated/score"]
FAILURE = "+evaluator.more.mine.should_fail=true"
EVALUATION_SECONDS = 10_000


@pytest.fixture
def overrides(tiny_overrides):
    return [
        *tiny_overrides,
        *["evaluator=quality", "evaluator.quality=false", "evaluator.every=1", "output=run"],
        f"+evaluator.more.mine._target_={USER_MODULE}.ScriptedEvaluator",
    ]


def test_training_time_excludes_evaluation(run_command, overrides, monkeypatch, tmp_path):
    clock = SimpleNamespace(offset=0)
    clock.monotonic = lambda: time.monotonic() + clock.offset

    def advance_clock(self, context):
        clock.offset += EVALUATION_SECONDS
        return EvaluationResult()

    monkeypatch.setattr("painting2photo.training.module.time", clock)
    monkeypatch.setattr(ScriptedEvaluator, "evaluate", advance_clock)
    run_command("train", *overrides, "trainer.max_steps=3", "trainer.max_time=60m", "trainer.log_every=1")
    results = read_results(tmp_path / "run")
    assert clock.offset == 3 * EVALUATION_SECONDS
    assert results["steps"] == 3 and results["seconds"] < EVALUATION_SECONDS
    assert min(read_metric(tmp_path / "run", "train/pairs_per_second").values()) > 10 / EVALUATION_SECONDS


@pytest.mark.parametrize("callbacks", [[], EARLY_STOPPING])
def test_evaluator_failure_saves_the_step(run_command, overrides, trained_run_directory, tmp_path, callbacks):
    with pytest.raises(ZeroDivisionError, match="saved at step 1: continue with resume="):
        run_command("train", *overrides, *callbacks, FAILURE)
    arguments = "resume=run", f"plugins=[{USER_MODULE}]", "evaluator.more.mine.should_fail=false"
    assert "resuming from step 1" in run_command("train", *arguments).out
    assert_runs_equal(tmp_path / "run", trained_run_directory)


def test_evaluator_failure_with_two_ranks_and_wandb_prints_one_traceback(overrides, tmp_path):
    arguments = [*overrides, *EARLY_STOPPING, FAILURE, "trainer.devices=2", f"output={tmp_path}/run"]
    command = [sys.executable, "-m", "painting2photo.train", *arguments, "logger=wandb"]
    process = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
    assert process.returncode == 1
    assert process.stderr.count("ZeroDivisionError: scripted failure") == 1, process.stderr
    assert load_training_state(tmp_path / "run")["step"] == 1


def test_resume_applies_a_new_patience_and_keeps_the_wait_count(run_command, overrides, tmp_path):
    run_command("train", *overrides, *EARLY_STOPPING)  # The score is constant, so the wait count is 1.
    arguments = "resume=run", f"plugins=[{USER_MODULE}]", "trainer.max_steps=9"
    run_command("train", *arguments, "callbacks.early_stopping.patience=2")
    results = read_results(tmp_path / "run")
    assert results["stopped_early"] and results["steps"] == 3


def test_resume_rejects_a_misspelled_callback_argument(run_command, assert_command_fails, overrides):
    run_command("train", *overrides, *EARLY_STOPPING)
    arguments = "resume=run", f"plugins=[{USER_MODULE}]"
    assert "min_delt" in assert_command_fails("train", *arguments, "callbacks.early_stopping.min_delt=1")
    run_command("train", *arguments)  # The stored config is unchanged.


def test_resume_without_a_checkpoint_reports_step_0(run_command, trained_run_directory, tmp_path):
    shutil.copytree(trained_run_directory, tmp_path / "run", ignore=shutil.ignore_patterns("checkpoints"))
    result = run_command("train", "resume=run")
    assert "has no checkpoint, so training starts from step 0" in result.out + result.err
