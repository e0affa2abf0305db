"""Experiment files: the shipped ones, and the user's in experiments/ below the working directory."""

import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import yaml
from hydra.core.config_store import ConfigStore
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from painting2photo.errors import require

# A wheel has conf/ and experiments/ inside the package; a checkout has them beside it.
_PACKAGE_DIRECTORY = Path(__file__).resolve().parents[1]
RESOURCE_DIRECTORY = (
    _PACKAGE_DIRECTORY if (_PACKAGE_DIRECTORY / "conf").is_dir() else _PACKAGE_DIRECTORY.parent
)
SHIPPED_DIRECTORY = RESOURCE_DIRECTORY / "experiments"
PROJECT_DIRECTORY = Path("experiments")
EXPERIMENT_GROUPS = ("experiment", "row")
"""An experiment cannot choose from its own group, so one that sweeps others names them under `row`."""
CHOICE_GROUPS = (
    *("dataset", "model", "weights", "losses", "trainer", "logger", "evaluator", "callbacks"),
    *("hydra/launcher", "hydra/sweeper"),
)
ERROR_KEY = "_error_"
"""Holds the message of a file that cannot be read. It is raised only if that experiment is chosen."""
OVERRIDE_PREFIX = "override /"


@dataclass(frozen=True)
class Experiment:
    """One experiment file.

    Attributes:
        settings: Its values, with interpolations unresolved.
        defaults: Its Hydra defaults list: parent experiments by name, and group choices.
        is_shipped: Whether it is part of the package.
    """

    settings: dict[str, Any]
    defaults: list[Any]
    is_shipped: bool

    def get_choices(self) -> dict[str, Any]:
        """Return the option that the file chooses in each config group."""
        return {
            key.removeprefix(OVERRIDE_PREFIX): option
            for entry in self.defaults
            if isinstance(entry, dict)
            for key, option in entry.items()
        }


@cache
def read_shipped_experiments() -> dict[str, Experiment]:
    return {path.stem: _read_experiment(path, True) for path in sorted(SHIPPED_DIRECTORY.glob("*.yaml"))}


def read_project_experiments() -> dict[str, Experiment]:
    """Return the experiments below the working directory, without exact copies of shipped ones."""
    return {
        path.stem: _read_experiment(path, False)
        for path in sorted(PROJECT_DIRECTORY.glob("*.yaml"))
        if not _is_shipped_file(path)
    }


def read_experiments() -> dict[str, Experiment]:
    """Return the shipped experiments and the project's, by the name that `experiment=` takes."""
    shipped, project = read_shipped_experiments(), read_project_experiments()
    for name in project:
        require(
            name not in shipped,
            f"{PROJECT_DIRECTORY / name}.yaml has the name of a shipped experiment: rename the file",
        )
    return shipped | project


def register_experiments(experiments: dict[str, Experiment]) -> None:
    """Make `experiments` the options of the experiment groups."""
    store = ConfigStore.instance()
    for group in *EXPERIMENT_GROUPS, "dataset":
        store.repo.pop(group, None)
    for name, experiment in experiments.items():
        settings, defaults = dict(experiment.settings), list(experiment.defaults)
        dataset = settings.get("dataset")
        if isinstance(dataset, dict) and dataset.get("root") and "dataset" not in experiment.get_choices():
            # As on the command line, a root replaces the dataset choice, and a later choice replaces it.
            store.store(f"from_{name}", {"root": dataset["root"]}, "dataset")
            settings["dataset"] = {key: value for key, value in dataset.items() if key != "root"}
            defaults.append({f"{OVERRIDE_PREFIX}dataset": f"from_{name}"})
        for group in EXPERIMENT_GROUPS:
            store.store(name, {"defaults": defaults, **settings}, group, package="_global_")


def _is_shipped_file(path: Path) -> bool:
    shipped_path = SHIPPED_DIRECTORY / path.name
    return shipped_path.is_file() and shipped_path.read_bytes() == path.read_bytes()


def _read_experiment(path: Path, is_shipped: bool) -> Experiment:
    """A top-level `trainer: ddp` or `experiment: fast` is a choice, as it is on the command line."""
    try:
        settings = _expand_home_directories(OmegaConf.to_container(OmegaConf.load(path)))
        require(isinstance(settings, dict), "expected a mapping of settings")
        defaults = settings.pop("defaults", [])
        require(isinstance(defaults, list), "defaults must be a list")
    except (yaml.YAMLError, OmegaConfBaseException, OSError, ValueError) as error:
        return Experiment({ERROR_KEY: f"cannot read {path}: {' '.join(str(error).split())}"}, [], is_shipped)
    if "experiment" in settings:
        defaults.insert(0, settings.pop("experiment"))
    for group in CHOICE_GROUPS:
        if isinstance(settings.get(group), str):
            defaults.append({OVERRIDE_PREFIX + group: settings.pop(group)})
    if isinstance(settings.get("plugins"), str):
        settings["plugins"] = [settings["plugins"]]
    return Experiment(settings, defaults, is_shipped)


def _expand_home_directories(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _expand_home_directories(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_expand_home_directories(item) for item in value]
    return os.path.expanduser(value) if isinstance(value, str) and value.startswith("~/") else value
