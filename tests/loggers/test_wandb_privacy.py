"""What an offline W&B run would upload: its transaction log, and its files directory."""

import socket
import sys

import pytest

from painting2photo.cli.experiments import RESOURCE_DIRECTORY


def assert_private(directory, tmp_path, metric_name):
    (wandb_directory,) = directory.glob("**/wandb/offline-run-*")
    files = [path for path in wandb_directory.glob("files/**/*") if path.is_file()]
    content = b"".join(path.read_bytes() for path in [*wandb_directory.glob("*.wandb"), *files])
    assert metric_name.encode() in content
    assert not files and b"media/images" not in content
    for private_text in tmp_path.parent, RESOURCE_DIRECTORY, sys.prefix:
        assert str(private_text).encode() not in content
    return content


@pytest.fixture
def evaluate_overrides(trained_run_directory, dataset):
    return (
        f"model={trained_run_directory}",
        f"dataset.root={dataset}",
        "evaluator=quality",
        "evaluator.quality=false",
    )


def test_train_sends_no_image_path_or_host(
    run_command, tiny_overrides, trained_run_directory, tmp_path, monkeypatch
):
    monkeypatch.setenv("WANDB_HOST", "private-host")
    run_command(
        "train",
        *tiny_overrides,
        "logger=wandb",
        f"init_from={trained_run_directory}",
        f"output={tmp_path / 'run'}",
    )
    content = assert_private(tmp_path / "run", tmp_path, "loss/cycle_to_photo")
    assert b"alpha_g" in content and b"private-host" not in content
    assert len(socket.gethostname()) < 8 or socket.gethostname().encode() not in content


def test_evaluate_sends_no_image_or_path(run_command, evaluate_overrides, tiny_evaluator_overrides, tmp_path):
    run_command(
        "evaluate", *evaluate_overrides, *tiny_evaluator_overrides, "evaluator.quality=true", "output=scores"
    )
    assert_private(tmp_path / "scores", tmp_path, "translated/kid")


def test_sandpaint_sends_no_image_or_path(run_command, dataset, create_vgg_weights, tmp_path):
    overrides = "size=32", "iterations=[2]", f"vgg.weights={create_vgg_weights('vgg16')}", "rect=[8,8,24,24]"
    run_command("sandpaint", f"input={dataset}/trainB/0.png", *overrides, "logger=wandb", "output=out")
    assert_private(tmp_path / "out", tmp_path, "loss/transfer")


def test_log_images_sends_images(run_command, evaluate_overrides, tmp_path):
    run_command("evaluate", *evaluate_overrides, "logger.log_images=true", "output=scores")
    assert list(tmp_path.glob("scores/wandb/offline-run-*/files/media/images/**/*.jpg"))


def test_report_starts_no_wandb_run_by_default(run_command, trained_run_directory, tmp_path):
    run_command("report", f"input={trained_run_directory}")
    assert (tmp_path / "report/index.html").exists() and not (tmp_path / "report/wandb").exists()
