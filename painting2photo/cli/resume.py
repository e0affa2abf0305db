"""The config of a resumed run: the stored one, with the settings that the user gives again."""

from collections.abc import Mapping
from typing import Any

from painting2photo.cli.experiments import EXPERIMENT_GROUPS, Experiment, read_experiments
from painting2photo.cli.overrides import get_override_key
from painting2photo.cli.run_names import RunLabel
from painting2photo.cli.trust import require_trusted_config
from painting2photo.config.serialization import convert_to_container, flatten_mapping
from painting2photo.config.train import TrainConfig
from painting2photo.storage.run_directory import RunDirectory

LOSS_GROUPS = ("weights", "losses")
COMMAND_KEYS = ("resume", "output", "plugins")
"""Settings of this command, which do not replace stored ones."""


def load_stored_config(requested: TrainConfig, keys: list[str]) -> TrainConfig:
    """Return the config stored in `requested.output`, with the values that `requested` has at `keys`."""
    config = RunDirectory(requested.output).build_resume_config(requested, keys)
    config.output = requested.output
    require_trusted_config(convert_to_container(config), convert_to_container(requested), requested.output)
    return config


def list_given_keys(requested: TrainConfig, overrides: list[str], choices: Mapping[str, Any]) -> list[str]:
    """Return the keys of `overrides`, and those keys of the chosen experiments that change the stored run."""
    keys = [key for key in map(get_override_key, overrides) if key not in EXPERIMENT_GROUPS]
    if file_names := [choices[group] for group in EXPERIMENT_GROUPS if choices.get(group)]:
        experiments = read_experiments()
        stored = convert_to_container(RunDirectory(requested.output).build_resume_config(requested, []))
        current = convert_to_container(requested)
        for file_name in file_names:
            for key in _list_experiment_keys(file_name, experiments):
                if _select_value(stored, key) != _select_value(current, key):
                    keys.append(key)
    return [key for key in keys if key not in COMMAND_KEYS]


def _list_experiment_keys(file_name: str, experiments: Mapping[str, Experiment]) -> list[str]:
    experiment = experiments[file_name]
    keys = [key for key in flatten_mapping(experiment.settings) if key not in RunLabel._fields]
    keys += ["loss" if group in LOSS_GROUPS else group for group in experiment.get_choices()]
    for parent in experiment.defaults:
        if isinstance(parent, str) and parent in experiments:
            keys += _list_experiment_keys(parent, experiments)
    return keys


def _select_value(config: Any, key: str) -> Any:
    for part in key.split("."):
        config = config.get(part) if isinstance(config, dict) else None
    return config
