"""A run directory: its stored config, its checkpoints and its results."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from painting2photo.config.formats import require_supported_format
from painting2photo.config.serialization import convert_to_container
from painting2photo.config.train import TrainConfig
from painting2photo.config.validation import escape_interpolation, validate_config
from painting2photo.errors import UserError, require
from painting2photo.io.atomic import PARTIAL_SUFFIX, lock_directory, open_atomic_file
from painting2photo.io.paths import MODEL_FILE_NAME
from painting2photo.storage.migrations import migrate_config
from painting2photo.storage.results import RESULTS_FILE_NAME, RunResults

CONFIG_FORMAT = 1
CHECKPOINT_PREFIX = "step-"
RESUME_SETTINGS = (
    "name",
    "plugins",
    "trainer",
    "checkpoint",
    "callbacks",
    "optimized_metric",
    "logger",
    "evaluator",
    "dataset.root",
    "model.backbone.weights",
    "model.parts_network.weights",
    "optimizer.lr",
)
"""The settings, with all keys below them, that may change when a run resumes."""
TRAINER_GROUP_SETTINGS = ("trainer.devices", "trainer.tuning")
"""What `trainer=NAME` changes in a resumed run, which keeps its limits."""


class RunDirectory:
    """The files of the training run or evaluation at `path`, which need not exist yet."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.config_file = path / "config.yaml"
        self.results_file = path / RESULTS_FILE_NAME
        self.model_file = path / MODEL_FILE_NAME
        self.log_file = path / "train.log"
        self.evaluation = path / "evaluation"

    @contextmanager
    def acquire_lock(self, resuming: bool) -> Iterator[None]:
        """Lock the directory. Raises UserError if it is locked, or if it holds a run and not `resuming`."""
        run_files = [self.config_file, self.results_file, self.model_file, self.path / "metrics.csv"]
        with lock_directory(self.path):
            require(
                resuming or not (self.list_checkpoints() or any(path.exists() for path in run_files)),
                f"{self.path} already holds a run: choose another output= (train continues one with resume=)",
            )
            for pattern in f".*{PARTIAL_SUFFIX}", f"checkpoints/.*{PARTIAL_SUFFIX}":
                for partial_file in self.path.glob(pattern):
                    partial_file.unlink()
            yield

    def save_config(self, config: TrainConfig) -> None:
        """Write config.yaml."""
        with open_atomic_file(self.config_file) as file:
            stored = {"format": CONFIG_FORMAT, **convert_to_container(config)}
            yaml.safe_dump(stored, file, encoding="utf-8", allow_unicode=True, sort_keys=False)

    def read_config(self) -> dict[str, Any]:
        """Return config.yaml as plain values, migrated to the current schema."""
        try:
            stored = yaml.safe_load(self.config_file.read_bytes())
            require_supported_format(stored.pop("format"), CONFIG_FORMAT, self.config_file)
            migrate_config(stored)
        except (yaml.YAMLError, KeyError, AttributeError, TypeError) as error:
            raise UserError(f"{self.config_file} is damaged, or is not a run's config") from error
        return stored

    def build_resume_config(self, requested: TrainConfig, keys: list[str]) -> TrainConfig:
        """Return the stored config, with the dotted `keys` set to their values in `requested`."""
        stored, requested_values = self.read_config(), convert_to_container(requested)
        for key in keys:
            require(
                key in ("resume", "output") or f"{key}.".startswith(tuple(f"{x}." for x in RESUME_SETTINGS)),
                f"{key} cannot change in a resumed run: start a new one with init_from={self.path}",
            )
            for setting in TRAINER_GROUP_SETTINGS if key == "trainer" else [key]:
                _copy_setting(setting, requested_values, stored)
        return validate_config(TrainConfig, _escape_strings(stored))

    def load_results(self) -> RunResults:
        """Read results.json."""
        return RunResults.load(self.results_file)

    def is_finished(self) -> bool:
        """Return whether the directory holds the results of a finished run."""
        return self.results_file.exists() and self.load_results().finished

    def get_checkpoint_path(self, step: int) -> Path:
        """Return the path of the checkpoint of `step`, which need not exist."""
        return self.path / "checkpoints" / f"{CHECKPOINT_PREFIX}{step:07}.ckpt"

    def list_checkpoints(self) -> list[Path]:
        """Return the checkpoints in order of their steps."""
        paths = self.path.glob(f"checkpoints/{CHECKPOINT_PREFIX}*.ckpt")
        numbered_paths = [path for path in paths if path.stem.removeprefix(CHECKPOINT_PREFIX).isdigit()]
        return sorted(numbered_paths, key=parse_checkpoint_step)


def parse_checkpoint_step(path: Path) -> int:
    """Return the step in a checkpoint's file name."""
    return int(path.stem.removeprefix(CHECKPOINT_PREFIX))


def _copy_setting(key: str, source: dict[str, Any], target: dict[str, Any]) -> None:
    """Copy the value at the dotted `key`. If `source` lacks it, remove it from `target`."""
    *parents, leaf = key.split(".")
    for parent in parents:
        source, target = source.get(parent) or {}, target.setdefault(parent, {})
        require(target is not None, f"this run has {parent}=none: give {parent}= too")
    if leaf in source:
        target[leaf] = source[leaf]
    else:
        target.pop(leaf, None)


def _escape_strings(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _escape_strings(item) for key, item in value.items()}
    return escape_interpolation(value) if isinstance(value, str) else value
