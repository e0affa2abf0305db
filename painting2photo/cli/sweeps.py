"""The directories of a sweep's jobs, and the check that a repeated job is still the same job."""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf

from painting2photo.config.serialization import convert_to_container, flatten_mapping
from painting2photo.config.train import TrainConfig
from painting2photo.data.splits import Split, build_dataset_manifest
from painting2photo.errors import require
from painting2photo.inference.catalog import find_model
from painting2photo.io.manifest import describe_changes, hash_files
from painting2photo.storage.run_inputs import load_inputs

DISTRIBUTED_SWEEP_MESSAGE = (
    "a sweep gives each job one device: drop trainer=ddp and add hydra/launcher=joblib to run its jobs "
    "side by side, or start each trainer=ddp run with a command of its own"
)
NAMED_OVERRIDE = re.compile(
    r"(experiment|row|dataset|losses|weights|seed|loss\.\w+|optimizer\.\w+)=(?!custom$)[\w.+-]+"
)
DIGEST_LENGTH = 6
MAX_LABEL_LENGTH = 100
MAX_DUALGAN_LEVELS = 8
MAX_REPORTED_CHANGES = 3
UNCOMPARED_PREFIXES = (
    *("output", "resume", "name", "published_row", "plugins", "optimized_metric", "logger.", "checkpoint."),
    *(f"trainer.{name}" for name in ("accelerator", "log_every", "sample_every", "progress_bar", "tuning.")),
    "dataset.root",
)
"""Settings that do not define a job's result. The data is compared by content, not by path."""
GENERATOR_PREFIXES = ("model.generator.", "model.reverse_generator")


def register_resolvers() -> None:
    OmegaConf.register_new_resolver("job_name", find_job_directory_name, replace=True)
    OmegaConf.register_new_resolver("halvings", _count_halvings, replace=True)


def _count_halvings(size: int) -> int:
    """Return how often `size` can be halved, up to MAX_DUALGAN_LEVELS."""
    lowest_set_bit = size & -size
    return min(lowest_set_bit.bit_length() - 1, MAX_DUALGAN_LEVELS)


def find_job_directory_name(overrides: Iterable[str], sweep_directory: str) -> str:
    """Name a job by its `overrides`, not its index, so that an extended sweep finds its earlier jobs."""
    overrides = sorted(override for override in overrides if not override.startswith("output="))
    digest = hashlib.sha256(ascii(overrides).encode()).hexdigest()[:DIGEST_LENGTH]
    labels = [override.replace("=", "-") for override in overrides if NAMED_OVERRIDE.fullmatch(override)]
    # Sweeps of the first release have directory names without the experiment.
    earlier_name = _join_labels([label for label in labels if not label.startswith("experiment-")], digest)
    return earlier_name if Path(str(sweep_directory), earlier_name).is_dir() else _join_labels(labels, digest)


def _join_labels(labels: list[str], digest: str) -> str:
    return f"{'_'.join(labels)[:MAX_LABEL_LENGTH] or 'job'}_{digest}"


def require_same_job(stored: TrainConfig, requested: TrainConfig, splits: tuple[Split, Split]) -> None:
    """Refuse to reuse the job in `requested.output` if its config, its data or its `init_from` changed."""
    changes = _describe_config_changes(stored, requested)
    if inputs := load_inputs(requested.output):
        manifest = build_dataset_manifest(requested.dataset, splits)
        if data_changes := describe_changes(inputs.manifest, manifest):
            changes.append(f"data set: {data_changes}")
        if requested.init_from and inputs.init_from_hash:
            (init_from_hash,) = hash_files([find_model(requested.init_from)])
            if init_from_hash != inputs.init_from_hash:
                changes.append(f"the content of init_from={requested.init_from}")
    require(
        not changes,
        f"the settings or data of {requested.output} have changed ({'; '.join(changes)}): "
        "choose another output=, or delete that directory to train the job again",
    )


def _describe_config_changes(stored: TrainConfig, requested: TrainConfig) -> list[str]:
    previous, current = _extract_compared_settings(stored), _extract_compared_settings(requested)
    return [
        f"{key} was {previous.get(key)}, now {current.get(key)}"
        for key in previous | current
        if previous.get(key) != current.get(key)
    ][:MAX_REPORTED_CHANGES]


def _extract_compared_settings(config: TrainConfig) -> dict[str, Any]:
    # init_from replaces the generators' settings in the stored config.
    uncompared_prefixes = UNCOMPARED_PREFIXES + (GENERATOR_PREFIXES if config.init_from else ())
    return {
        key: value
        for key, value in flatten_mapping(convert_to_container(config)).items()
        if not key.startswith(uncompared_prefixes) and not key.endswith(".directory")
    }
