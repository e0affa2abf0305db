"""Run a command: compose its config, check it against its schema, and turn errors into exit statuses."""

import atexit
import gc
import os
import signal
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import get_type_hints

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig, open_dict

from painting2photo.cli.error_messages import USER_ERRORS, describe_error, exit_with_error
from painting2photo.cli.experiments import RESOURCE_DIRECTORY
from painting2photo.cli.hydra_compat import patch_hydra_parser
from painting2photo.cli.overrides import quote_text_overrides
from painting2photo.cli.trust import load_plugins
from painting2photo.config.validation import validate_config
from painting2photo.errors import require
from painting2photo.io.signals import get_exit_status
from painting2photo.loggers.lightning_output import silence_lightning

STDERR_DESCRIPTOR = 2


def run_hydra_command[T](
    config_name: str,
    schema: type[T],
    job: Callable[[T], object],
    rewrite_arguments: Callable[[list[str]], list[str]] = list,
) -> None:
    """Call `job` with the composed config: once, or for each job of a sweep.

    Args:
        config_name: The primary config's path below conf/, without its extension. If it has the key
            `plugins`, those modules are imported before `job` runs; `schema` need not have that field.
        schema: The dataclass that `job` receives.
        job: Its return value goes to Hydra's sweeper.
        rewrite_arguments: A lexical pass over the command line, before values are quoted.
    """
    original_argv = sys.argv

    def run_job(config: DictConfig) -> object:
        sys.argv = original_argv  # Lightning starts the other ranks with these arguments.
        try:
            _prepare_job_process(config, schema)
            return job(validate_config(schema, config))
        except USER_ERRORS as error:
            if HydraConfig.get().mode != RunMode.MULTIRUN:
                exit_with_error(error, schema)  # Before Hydra adds lines of its own.
            print(f"job {HydraConfig.get().job.num} failed: {describe_error(error, schema)}", file=sys.stderr)
            raise

    os.environ["HYDRA_FULL_ERROR"] = "1"  # Makes Hydra raise, where it would print several lines.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # Huge pages for torch: fewer page faults.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # onnxruntime reads it at import.
    atexit.register(_discard_leak_report)
    config_path = RESOURCE_DIRECTORY / "conf" / config_name
    try:
        _reject_setting_flags(original_argv, schema)
        sys.argv = [original_argv[0], *quote_text_overrides(rewrite_arguments(original_argv[1:]), schema)]
        patch_hydra_parser()
        hydra.main(str(config_path.parent), config_path.name, version_base="1.3")(run_job)()
    except USER_ERRORS as error:
        exit_with_error(error, schema)
    except KeyboardInterrupt:
        sys.exit(get_exit_status(signal.SIGINT))
    finally:
        sys.argv = original_argv


def _reject_setting_flags(arguments: list[str], schema: type) -> None:
    for argument in arguments:
        if argument.startswith("--"):
            key = argument.removeprefix("--").partition("=")[0]
            require(key.partition(".")[0] not in get_type_hints(schema), f"write {key}=VALUE, not --{key}")


def _prepare_job_process(config: DictConfig, schema: type) -> None:
    """Runs in each job's own process, which a launcher may have started."""
    if "plugins" in config:
        plugins = config.plugins or []
        load_plugins([plugins] if isinstance(plugins, str) else list(map(str, plugins)))
        if "plugins" not in get_type_hints(schema):
            with open_dict(config):
                del config["plugins"]
    silence_lightning()
    warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.TiffImagePlugin")


@contextmanager
def pause_garbage_collection() -> Iterator[None]:
    """Disable the garbage collector during work that creates many long-lived objects, such as imports.

    If modules were imported, all objects are then frozen, so that no later collection traverses them.
    """
    module_count = len(sys.modules)
    gc.disable()
    try:
        yield
    finally:
        if len(sys.modules) > module_count:
            gc.freeze()
        gc.enable()


def _discard_leak_report() -> None:
    """Triton's bindings report frozen objects as leaks, after every exit handler has run.

    Unfreezing them would avoid the report too, but collecting them takes longer than a short command's work.
    """
    if "triton" in sys.modules and gc.get_freeze_count():
        sys.stderr.flush()
        os.dup2(os.open(os.devnull, os.O_WRONLY), STDERR_DESCRIPTOR)


def require_web_extra() -> None:
    require(
        all(map(find_spec, ["fastapi", "uvicorn", "xstatic"])),
        "this command needs the web extra: run make install, or install painting2photo[web]",
    )


def parse_device_list(text: str) -> list[str]:
    """Split a value such as cuda:0,cuda:1, with or without brackets."""
    return [name.strip() for name in text.strip("[]").split(",")]
