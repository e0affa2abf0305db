"""Lightning's and users' callbacks, debug configs, Trainer arguments and the optimized metric."""

import json
import signal

import pytest

from tests.runs import assert_runs_equal, read_metric, read_results

USER_MODULE = "tests.training.user_code"
NO_IMPROVEMENT = ["callbacks.early_stopping.min_delta=1e9", "callbacks.early_stopping.patience=2"]


@pytest.fixture
def evaluated_overrides(tiny_overrides, tiny_evaluator_overrides):
    overrides = [override for override in tiny_overrides if override != "evaluator=none"]
    return [*overrides, "evaluator=quality", *tiny_evaluator_overrides]


def test_early_stopping_by_kid_finishes_the_run_and_survives_a_signal(
    run_command, evaluated_overrides, tmp_path
):
    overrides = [
        *evaluated_overrides,
        "trainer.max_steps=20",
        "evaluator.every=2",
        "callbacks=early_stopping",
    ]
    overrides += [*NO_IMPROVEMENT, "optimized_metric=translated/kid"]
    assert "stopped the run early, at step 6" in run_command("train", *overrides, "output=whole").out
    results = read_results(tmp_path / "whole")
    kid_by_step = read_metric(tmp_path / "whole", "translated/kid")
    assert results["finished"] and results["stopped_early"] and results["losses"]
    assert list(kid_by_step) == [2, 4, 6]
    assert results["optimized_metric"] == results["translated"]["kid"] == kid_by_step[6]

    sender = f"+callbacks.sender={{_target_:{USER_MODULE}.SendSignals,step:4,signal_numbers:[15]}}"
    run_command("train", *overrides, sender, "output=parts", code=128 + signal.SIGTERM)
    for _ in range(2):  # The second command finds the run finished.
        run_command("train", "resume=parts", f"plugins=[{USER_MODULE}]")
        assert_runs_equal(tmp_path / "parts", tmp_path / "whole")

    run_command("train", "resume=whole", "+callbacks.early_stopping=null", "trainer.max_steps=7")
    results = read_results(tmp_path / "whole")
    assert results["steps"] == 7 and not results["stopped_early"]


@pytest.mark.parametrize("mode, select_best", [("min", min), ("max", max)])
def test_best_model_is_the_model_of_the_best_step_across_a_resume(
    run_command, evaluated_overrides, tmp_path, mode, select_best
):
    overrides = [*evaluated_overrides, "checkpoint.every=1", "optimizer.lr=0.01"]
    run_command("train", *overrides, "callbacks=best_kid", f"callbacks.best_kid.mode={mode}", "output=first")
    (tmp_path / "first").rename(tmp_path / "run")
    run_command("train", "resume=run", "trainer.max_steps=3")
    kid_by_step = read_metric(tmp_path / "run", "translated/kid")
    best_step = select_best(kid_by_step, key=kid_by_step.get)
    record = json.loads((tmp_path / "run/best_kid/best.json").read_text())
    assert len(set(kid_by_step.values())) == 3
    assert (record["step"], record["value"]) == (best_step, kid_by_step[best_step])
    run_command("train", *overrides, f"trainer.max_steps={best_step}", "output=short")
    expected_bytes = (tmp_path / "short/model.safetensors").read_bytes()
    assert (tmp_path / "run/best_kid/model.safetensors").read_bytes() == expected_bytes


def test_stock_callbacks_monitor_a_loss_on_logging_steps(run_command, tiny_overrides, tmp_path):
    metric = "loss/cycle_to_photo"
    run_command(
        "train",
        *tiny_overrides,
        *["trainer.max_steps=20", "trainer.log_every=2", f"optimized_metric={metric}", "output=run"],
        *["callbacks=early_stopping", *NO_IMPROVEMENT, f"callbacks.early_stopping.monitor={metric}"],
        f"+callbacks.best={{_target_:pytorch_lightning.callbacks.ModelCheckpoint,monitor:{metric}}}",
    )
    loss_by_step = read_metric(tmp_path / "run", metric)
    (checkpoint,) = tmp_path.glob("run/best/*.ckpt")
    assert list(loss_by_step) == [2, 4, 6]
    assert checkpoint.stem.endswith(f"step={min(loss_by_step, key=loss_by_step.get)}")
    assert read_results(tmp_path / "run")["optimized_metric"] == loss_by_step[6]


def test_user_callback_that_sets_should_stop_finishes_the_run(run_command, tiny_overrides, tmp_path):
    callback = f"+callbacks.stop={{_target_:{USER_MODULE}.StopAtStep,step:3}}"
    run_command("train", *tiny_overrides, "trainer.max_steps=9", callback, "output=stopped")
    run_command("train", *tiny_overrides, "trainer.max_steps=3", "output=short")
    assert read_results(tmp_path / "stopped")["stopped_early"]
    assert_runs_equal(tmp_path / "stopped", tmp_path / "short")


@pytest.mark.parametrize(
    "overrides, expected",
    [
        ("callbacks=best_kid", "needs an evaluator"),
        ("optimized_metric=translated/kid", "needs an evaluator"),
        ("optimized_metric=loss/typo", "loss/cycle_to_photo"),
        ("callbacks=early_stopping callbacks.early_stopping.mode=lowest", "callbacks.early_stopping"),
        ("callbacks=best_kid callbacks.best_kid.monitor=typo trainer.log_every=1", "loss/cycle_to_photo"),
        ("+callbacks.other={_target_:torch.nn.ReLU}", "must be a subclass"),
        ("+trainer.arguments.max_epochs=3", "not supported"),
        ("+trainer.arguments.sync_batchnorm=true", "no effect"),
    ],
)
def test_invalid_setting_fails_with_one_line(assert_command_fails, tiny_overrides, overrides, expected):
    assert expected in assert_command_fails("train", *tiny_overrides, *overrides.split())


def test_debug_profiler_logs_each_step_and_writes_a_profile(run_command, tiny_overrides, tmp_path):
    run_command("train", *tiny_overrides, "debug=profiler", "output=run")
    assert list(read_metric(tmp_path / "run", "train/seconds")) == [1, 2]
    assert "run_training_batch" in (tmp_path / "run/fit-profile.txt").read_text()
