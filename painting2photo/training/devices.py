"""The role of this process in a run, and the GPU of a sweep's job. It does not import torch."""

import os
import platform
import time
from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from painting2photo.config.trainer import TrainerConfig
from painting2photo.io.paths import compute_fingerprint, get_cache_directory

RANK_VARIABLES = ("RANK", "LOCAL_RANK", "NODE_RANK", "SLURM_PROCID")
GPU_POLL_SECONDS = 1


def is_main_process(config: TrainerConfig) -> bool:
    """Return whether this process has rank 0, from the variables that Lightning, torchrun and Slurm set."""
    return not config.distributed or all(os.environ.get(name, "0") == "0" for name in RANK_VARIABLES)


def is_requeued_slurm_job() -> bool:
    """Return whether Slurm has restarted this job's command, as it does after preemption."""
    return os.environ.get("SLURM_RESTART_COUNT", "0") != "0"


@contextmanager
def acquire_free_gpu(gpu_count: int) -> Iterator[int]:
    """Yield the index of a GPU that no other job of a sweep has locked, waiting until there is one."""
    host_id = compute_fingerprint([], platform.node(), os.environ.get("CUDA_VISIBLE_DEVICES"))
    get_cache_directory().mkdir(parents=True, exist_ok=True)
    while True:
        for index in range(gpu_count):
            lock_file = get_cache_directory() / f"gpu-{host_id}-{index}.lock"
            try:
                lock = FileLock(lock_file).acquire(blocking=False)
            except Timeout:
                continue
            with lock:
                yield index
                return
        time.sleep(GPU_POLL_SECONDS)
