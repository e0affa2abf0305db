"""`run_training` as a library function, and in the environments of sweeps and Slurm jobs."""

import copy
import dataclasses
import os
import signal
from unittest import mock

import pytest
import torch
from pytorch_lightning.plugins.environments import LightningEnvironment, SLURMEnvironment
from pytorch_lightning.utilities import rank_zero_only

from painting2photo.config.train import TrainConfig
from painting2photo.config.validation import validate_config
from painting2photo.errors import UserError
from painting2photo.io.signals import get_signal_handlers
from painting2photo.performance.options import resolve_options
from painting2photo.storage.results import RunResults
from painting2photo.storage.run_directory import RunDirectory
from painting2photo.training.job_state import reset_process_state
from painting2photo.training.pipeline import run_training
from painting2photo.training.trainer import build_trainer
from tests.runs import assert_runs_equal, read_metric


@pytest.fixture
def config(trained_run_directory, tmp_path):
    """The config of `trained_run_directory`, built without Hydra, with a new output directory."""
    stored = RunDirectory(trained_run_directory).read_config()
    with mock.patch.dict(os.environ):
        yield validate_config(TrainConfig, stored | {"output": tmp_path / "run"})


def add_signal_sender(config, *signal_numbers):
    target = "tests.training.user_code.SendSignals"
    config.callbacks["sender"] = {
        "_target_": target,
        "step": 1,
        "signal_numbers": [*map(int, signal_numbers)],
    }


def test_run_training_matches_the_command_and_returns_the_stored_results(config, trained_run_directory):
    original_config = copy.deepcopy(config)
    results = run_training(config)
    assert_runs_equal(config.output, trained_run_directory)
    assert results == RunResults.load(config.output / "results.json")
    assert results.published_row == config.published_row and results.finished
    assert results.tuning == resolve_options(config.trainer.tuning, torch.device("cpu")).get_flags()
    assert config == original_config
    with pytest.raises(UserError, match="already holds a run"):
        run_training(config)


@pytest.mark.parametrize("order", [(signal.SIGUSR2, signal.SIGTERM), (signal.SIGTERM, signal.SIGUSR2)])
def test_submitit_preemption_signal_takes_precedence_over_sigterm(config, order):
    os.environ["SUBMITIT_EXECUTOR"] = "slurm"
    add_signal_sender(config, *order)
    handlers = get_signal_handlers([*order, signal.SIGINT])
    results = run_training(config)
    assert (results.finished, results.steps, results.stop_signal) == (False, 1, signal.SIGUSR2)
    assert get_signal_handlers(handlers) == handlers


def test_requeued_slurm_job_resumes_only_its_own_run(config, trained_run_directory):
    os.environ["SLURM_JOB_ID"] = "1"
    add_signal_sender(config, signal.SIGUSR1)
    assert run_training(config).stop_signal == signal.SIGUSR1
    os.environ["SLURM_RESTART_COUNT"] = "1"
    with pytest.raises(UserError, match="already holds a run"):
        run_training(dataclasses.replace(config, seed=1))
    assert run_training(config).finished
    assert_runs_equal(config.output, trained_run_directory)


def test_single_process_run_in_a_later_slurm_task_writes_its_logs(config, monkeypatch):
    os.environ.update(SLURM_NTASKS="2", SLURM_PROCID="1")
    monkeypatch.setattr(rank_zero_only, "rank", 1)  # What Lightning reads from SLURM_PROCID on import.
    config.logger.kind = "tensorboard"
    run_training(config)
    assert list(read_metric(config.output, "train/seconds")) == [2]
    (event_file,) = config.output.glob("tensorboard/events.*")
    assert b"train/seconds" in event_file.read_bytes()


def set_slurm_variables(**variables):
    defaults = {"SLURM_JOB_NAME": "train", "SLURM_PROCID": "0", "SLURM_LOCALID": "0", "SLURM_NODEID": "0"}
    os.environ.update(defaults | variables)


@pytest.mark.parametrize(
    "variables, expected_class",
    [
        ({"SLURM_NTASKS": "1"}, LightningEnvironment),
        ({"SLURM_NTASKS": "2", "SLURM_NTASKS_PER_NODE": "2"}, SLURMEnvironment),
    ],
)
def test_two_devices_give_two_processes_under_slurm(config, variables, expected_class):
    set_slurm_variables(**variables)
    config.trainer.devices = 2
    trainer = build_trainer(config, [], None)
    environment = trainer.strategy.cluster_environment
    assert trainer.world_size == 2 and isinstance(environment, expected_class)
    assert not getattr(environment, "auto_requeue", False)


@pytest.mark.parametrize(
    "variables", [{"SLURM_NTASKS": "2"}, {"SLURM_NTASKS": "4", "SLURM_NTASKS_PER_NODE": "4"}]
)
def test_unusable_slurm_task_count_is_rejected(config, variables):
    set_slurm_variables(**variables)
    config.trainer.devices = 2
    with pytest.raises(UserError, match="--ntasks-per-node"):
        build_trainer(config, [], None)


def test_every_job_of_a_long_sweep_compiles(config):
    def compute_loss(values):
        return values.sum()

    def record_graph(graph, example_inputs):
        graphs.append(graph)
        return graph

    graphs, job_count = [], 10
    options = resolve_options(dataclasses.replace(config.trainer.tuning, compile=True), torch.device("cpu"))
    for size in range(2, 2 + job_count):
        reset_process_state(options)
        torch.compile(compute_loss, backend=record_graph, dynamic=False)(torch.ones(size))
    assert len(graphs) == job_count
