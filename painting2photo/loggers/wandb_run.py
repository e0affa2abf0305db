"""A W&B run that never prompts and never hangs: online with a key, otherwise offline.

It receives no absolute path, and none of the metadata that W&B collects about the host and the program.
"""

import logging
import os
import shlex
import uuid
from pathlib import Path
from typing import Any

from painting2photo.config.logger import LoggerConfig
from painting2photo.errors import get_first_line
from painting2photo.io.atomic import open_atomic_file

CONNECT_TIMEOUT_SECONDS = 15
FINISH_TIMEOUT_SECONDS = 60
RUN_ID_LENGTH = 12

log = logging.getLogger(__name__)


def strip_directories(value: Any) -> Any:
    """Return `value` with each absolute path in it reduced to its last component."""
    if isinstance(value, dict):
        return {key: strip_directories(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [strip_directories(item) for item in value]
    if isinstance(value, str | Path) and os.path.isabs(value):
        return Path(value).name
    return value


def start_wandb(
    config: LoggerConfig, directory: Path, name: str, hyperparameters: dict[str, Any], group: str | None
) -> Any:
    """Start or resume the W&B run of `directory`. Call its `finish`, or use it in a `with` block."""
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    os.environ.setdefault("WANDB_SILENT", "true")
    import wandb

    id_file = directory / "wandb-id.txt"
    if not id_file.exists():
        with open_atomic_file(id_file) as file:
            file.write(uuid.uuid4().hex[:RUN_ID_LENGTH].encode())

    def init_run(mode: Any) -> Any:
        return wandb.init(
            config.entity,
            config.project,
            dir=directory.absolute(),
            id=id_file.read_text(),
            name=strip_directories(name),
            group=strip_directories(group),
            config=strip_directories(hyperparameters),
            mode=mode,
            resume="allow" if mode == "online" else None,
            settings=wandb.Settings(
                console="off",
                init_timeout=CONNECT_TIMEOUT_SECONDS,
                login_timeout=CONNECT_TIMEOUT_SECONDS,
                finish_timeout=FINISH_TIMEOUT_SECONDS,
                host="",
                save_code=False,
                disable_code=True,
                disable_git=True,
                disable_job_creation=True,
                x_disable_meta=True,
                x_disable_machine_info=True,
                x_save_requirements=False,
            ),
        )

    mode = config.mode or wandb.setup().settings.mode
    try:
        if mode == "online" and wandb.login(prompt=False, verify=False):
            run = init_run(mode)
            log.info(f"W&B: {run.url}")
            return run
    except wandb.Error as error:
        log.warning(f"W&B cannot be reached ({get_first_line(error)}).")
        wandb.teardown()  # The failed run keeps its id reserved in the W&B service.
    if mode == "disabled":
        return init_run(mode)
    wandb_directory = shlex.quote(str(directory / "wandb"))
    log.info(f"W&B logs offline. To upload: wandb sync {wandb_directory}/offline-run-*")
    return init_run("offline")
