"""Several processes, nodes and launchers, on the CPU and on loopback."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
import torch

from painting2photo.training.devices import acquire_free_gpu
from tests.runs import assert_runs_equal, read_metric, read_results, wait_until

TRAIN_COMMAND = [sys.executable, "-m", "painting2photo.train"]
DDP_OVERRIDES = ["trainer=ddp", "trainer.devices=2"]
LONG_RUN_OVERRIDES = ["trainer.max_steps=100000", "checkpoint.every=5", "output=run"]
STATE_DUMP_SCRIPT = """
import sys, torch
from painting2photo import train
from painting2photo.training.module import GANModule

def on_train_end(self):
    pools = self.pools["to_photo"].images
    torch.save((self.state_dict(), pools), f"rank{self.global_rank}.pt")

GANModule.on_train_end = on_train_end
train.main()
"""


def test_ddp_replicas_are_equal_and_match_one_process_at_double_batch_size(
    run_command, tiny_overrides, tmp_path
):
    (tmp_path / "dump_state.py").write_text(STATE_DUMP_SCRIPT)
    overrides = [*tiny_overrides, "trainer.max_steps=3", "model.pool=8", "trainer.tuning.bf16=false"]
    subprocess.run(
        [sys.executable, "dump_state.py", *overrides, *DDP_OVERRIDES, "output=two"], check=True, timeout=300
    )
    (first, first_pool), (second, second_pool) = (torch.load(tmp_path / f"rank{rank}.pt") for rank in (0, 1))
    torch.testing.assert_close(first, second, rtol=0, atol=0)
    assert not torch.equal(first_pool[0], second_pool[0])
    run_command("train", *overrides, "dataset.batch_size=2", "output=one")
    one, two = (read_results(tmp_path / name) for name in ("one", "two"))
    assert two["pairs"] == 6 and two["losses"] == pytest.approx(one["losses"], rel=0.01)


def is_process_running(pid):
    state = subprocess.run(
        ["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True
    ).stdout.strip()
    return bool(state) and not state.startswith("Z")


def start_two_ranks(*arguments):
    """Return the process of rank 0 and the PID of rank 1, once they have saved a checkpoint."""
    first = subprocess.Popen([*TRAIN_COMMAND, *arguments])
    wait_until(lambda: first.poll() is not None or list(Path("run").glob("checkpoints/*.ckpt")))
    (second,) = (
        child for child in psutil.Process(first.pid).children() if "train" in " ".join(child.cmdline())
    )
    return first, second.pid


def test_two_node_run_has_one_wandb_run_and_resumes_on_one_process(
    run_command, tiny_dualgan_overrides, tiny_evaluator_overrides, tmp_path
):
    with socket.create_server(("127.0.0.1", 0)) as server:
        rendezvous = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(server.getsockname()[1])}
    overrides = [
        *tiny_dualgan_overrides,
        "evaluator=quality",
        *tiny_evaluator_overrides,
        "logger=wandb",
        "trainer.num_nodes=2",
        "output=run",
    ]
    nodes = [
        subprocess.Popen([*TRAIN_COMMAND, *overrides], env=os.environ | rendezvous | {"NODE_RANK": rank})
        for rank in "01"
    ]
    assert [node.wait(300) for node in nodes] == [0, 0]
    two_node_results = read_results(tmp_path / "run")
    assert two_node_results["pairs"] == 4 and len(list(tmp_path.glob("run/wandb/offline-run-*"))) == 1
    run_command("train", "resume=run", "trainer.num_nodes=1", "logger=csv")
    assert read_results(tmp_path / "run")["translated"] == pytest.approx(
        two_node_results["translated"], rel=1e-4
    )
    assert "2 processes, on cpu" in (tmp_path / "run/train.log").read_text()
    assert (
        "One process, on cpu, resuming from step 2"
        in run_command("train", "resume=run", "trainer.max_steps=3").out
    )
    assert read_results(tmp_path / "run")["pairs"] == 5


def test_sigterm_or_sigkill_on_one_rank_stops_both_ranks(run_command, tiny_overrides, tmp_path):
    first, second = start_two_ranks(*tiny_overrides, *DDP_OVERRIDES, *LONG_RUN_OVERRIDES)
    os.kill(second, signal.SIGTERM)
    assert first.wait(120) == 128 + signal.SIGTERM
    wait_until(lambda: not is_process_running(second), 60)
    stopped = read_results(tmp_path / "run")
    assert (
        not stopped["finished"] and (tmp_path / f"run/checkpoints/step-{stopped['steps']:07}.ckpt").exists()
    )
    (tmp_path / "run").rename(tmp_path / "stopped")
    first, second = start_two_ranks(*tiny_overrides, *DDP_OVERRIDES, *LONG_RUN_OVERRIDES)
    first.kill()
    first.wait()
    wait_until(lambda: not is_process_running(second), 60)


def test_distributed_sweep_error_suggests_joblib(run_command, assert_command_fails, tiny_overrides):
    assert "hydra/launcher=joblib" in assert_command_fails(
        "train", "--multirun", *tiny_overrides, *DDP_OVERRIDES, "seed=0,1"
    )
    assert (
        "hydra/launcher=joblib"
        in run_command("train", "--multirun", *tiny_overrides, "trainer.devices=2", code=1).err
    )


@pytest.mark.parametrize(
    "send_signal, signal_number, worker_count, seeds",
    [(os.killpg, signal.SIGINT, 3, "0,1"), (os.kill, signal.SIGTERM, 2, "0,1,2")],
)
def test_signaled_joblib_sweep_saves_running_jobs_and_skips_pending_jobs(
    tiny_overrides, tmp_path, send_signal, signal_number, worker_count, seeds
):
    launcher = "--multirun", "hydra/launcher=joblib", f"hydra.launcher.n_jobs={worker_count}"
    overrides = (
        *tiny_overrides,
        "trainer.max_steps=100000",
        "trainer.log_every=1",
        f"seed={seeds}",
        "output=sweep",
    )
    sweep = subprocess.Popen([*TRAIN_COMMAND, *launcher, *overrides], cwd=tmp_path, start_new_session=True)
    try:
        wait_until(lambda: sweep.poll() is not None or len(list(tmp_path.glob("sweep/*/metrics.csv"))) == 2)
        send_signal(sweep.pid, signal_number)
        assert sweep.wait(60) == 128 + signal_number
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(sweep.pid, signal.SIGKILL)
    first, second = (path.parent for path in tmp_path.glob("sweep/*/train.log"))
    for run_directory in first, second:
        assert (run_directory / f"checkpoints/step-{read_results(run_directory)['steps']:07}.ckpt").exists()
        assert (
            f"repeat the command with output={tmp_path / 'sweep'}"
            in (run_directory / "train.log").read_text()
        )


def test_joblib_sweep_continues_after_a_failed_job(tiny_overrides, tmp_path):
    overrides = [
        "--multirun",
        "hydra/launcher=joblib",
        "hydra.launcher.n_jobs=2",
        *tiny_overrides,
        "loss.gamma=0,-1,1",
        "output=sweep",
    ]
    assert subprocess.run([*TRAIN_COMMAND, *overrides], cwd=tmp_path, timeout=300).returncode == 1
    assert sorted(read_results(path.parent)["name"] for path in tmp_path.glob("sweep/*/results.json")) == [
        "DSTN",
        "DSTN, no content",
    ]


def test_user_term_and_callbacks_resume_bit_for_bit_on_two_processes(
    tiny_overrides, tiny_evaluator_overrides, tmp_path
):
    def run_train_command(*arguments):
        single_slurm_task = {"SLURM_NTASKS": "1", "SLURM_PROCID": "0", "SLURM_JOB_NAME": "train"}
        environment = os.environ | single_slurm_task | {"PYTHONPATH": str(Path(__file__).parents[2])}
        subprocess.run([*TRAIN_COMMAND, *arguments], cwd=tmp_path, env=environment, check=True, timeout=600)

    module = "tests.training.user_code"
    run_train_command(
        *tiny_overrides,
        *DDP_OVERRIDES,
        *["evaluator=quality", *tiny_evaluator_overrides, "evaluator.every=2", "trainer.max_steps=20"],
        *["callbacks=[early_stopping,best_kid]", "checkpoint.every=3", "output=whole"],
        *["callbacks.early_stopping.min_delta=1e9", "callbacks.early_stopping.patience=2"],
        f"+loss.terms.mean={{_target_:{module}.RunningMeanLoss,weight:1}}",
    )
    whole, parts = tmp_path / "whole", tmp_path / "parts"
    assert read_results(whole)["stopped_early"] and (whole / "best_kid/model.safetensors").exists()
    early, late = (torch.load(path) for path in sorted(whole.glob("checkpoints/*.ckpt")))
    key = next(key for key in late["state_dict"] if key.endswith("projection.weight"))
    assert not torch.equal(early["state_dict"][key], late["state_dict"][key])
    assert late["painting2photo"]["buffers_by_rank"]
    shutil.copytree(whole, parts, ignore=shutil.ignore_patterns("step-0000006.ckpt", "model.safetensors"))
    run_train_command("resume=parts", f"plugins=[{module}]")
    assert_runs_equal(parts, whole)
    assert read_metric(parts, "translated/kid") == read_metric(whole, "translated/kid")


def test_concurrent_jobs_acquire_distinct_gpus():
    with acquire_free_gpu(3) as first:
        with acquire_free_gpu(3) as second, acquire_free_gpu(3) as third:
            assert (first, second, third) == (0, 1, 2)
        with acquire_free_gpu(3) as reused:
            assert reused == 1


def test_preempted_submitit_job_resumes_from_its_checkpoint(tiny_overrides, tmp_path):
    overrides = [
        "--multirun",
        "hydra/launcher=submitit_local",
        *tiny_overrides,
        "trainer.max_steps=60",
        "checkpoint.every=5",
        "output=sweep",
    ]
    sweep = subprocess.Popen([*TRAIN_COMMAND, *overrides], cwd=tmp_path)
    wait_until(lambda: sweep.poll() is not None or list(tmp_path.glob("sweep/*/checkpoints/*.ckpt")))
    descendants = psutil.Process(sweep.pid).children(recursive=True)
    (job,) = (process for process in descendants if "submitit.core._submit" in process.cmdline())
    job.send_signal(signal.SIGUSR2)
    assert sweep.wait(300) == 0
    (log,) = tmp_path.glob("sweep/*/train.log")
    assert log.read_text().count("Paintings: 5") == 2 and read_results(log.parent)["steps"] == 60
    assert "Saved at step" in "".join(path.read_text() for path in tmp_path.glob("sweep/.submitit/*/*.out"))
