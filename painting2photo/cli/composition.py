"""Composition of the train config: the rules that Hydra's defaults list cannot express."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import hydra
from hydra.core.config_search_path import ConfigSearchPath
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf, open_dict

from painting2photo.cli.experiments import (
    ERROR_KEY,
    RESOURCE_DIRECTORY,
    read_experiments,
    register_experiments,
)
from painting2photo.cli.hydra_compat import ConfigLoader, use_config_loader
from painting2photo.cli.overrides import get_override_key, quote_text_overrides
from painting2photo.cli.run_names import Method, RunLabeler, extract_method
from painting2photo.cli.sweeps import DISTRIBUTED_SWEEP_MESSAGE, register_resolvers
from painting2photo.cli.trust import load_plugins
from painting2photo.config.train import TrainConfig
from painting2photo.config.validation import validate_config
from painting2photo.errors import require

CONFIG_NAME = "train"
CUSTOM_DATASET_OVERRIDE = "dataset=custom"
MORE_TERM_BY_WEIGHT = {"gamma": "content"}
"""The entry of `loss.more` that can replace a weight, where their names differ."""
TIMESTAMP_INTERPOLATION = "${now:"
OPEN_MAPPING_PREFIXES = ("callbacks.", "evaluator.more.", "trainer.arguments.")
"""Mappings that a resumed run may change, and whose keys only its stored config has."""

_shipped_methods: dict[str, Method] = {}


def compose_train_config(overrides: Sequence[str] = ()) -> TrainConfig:
    """Return the config that the train command composes from `overrides`, such as ["experiment=fast"].

    Pass it to `painting2photo.training.pipeline.run_training`. The modules in `plugins` are imported.
    """
    with (
        use_config_loader(TrainConfigLoader),
        hydra.initialize_config_dir(str(RESOURCE_DIRECTORY / "conf"), version_base="1.3"),
    ):
        config = hydra.compose(CONFIG_NAME, quote_text_overrides(list(overrides), TrainConfig))
    train_config = validate_config(TrainConfig, config)
    load_plugins(train_config.plugins)
    train_config.require_effective_settings()
    return train_config


class TrainConfigLoader(ConfigLoader):
    """Composes conf/train.yaml, so that a setting acts alike in a file and on the command line."""

    def __init__(self, config_search_path: ConfigSearchPath) -> None:
        self.experiments = read_experiments()
        register_experiments(self.experiments)
        register_resolvers()
        super().__init__(config_search_path)
        self.project_methods: dict[str, Method] = {}
        self.labeler = RunLabeler(self.compose_method)

    def adjust_defaults(self, config: DictConfig, sources: dict[str, DictConfig]) -> None:
        require(ERROR_KEY not in config, config.get(ERROR_KEY))
        for path, mask in sources.items():
            if path.startswith("losses/"):
                _apply_loss_mask(config.loss, mask)
        if "evaluator/none" in sources:  # Also when an experiment sets keys of the evaluator.
            config.evaluator = None

    def load_configuration(
        self,
        config_name: str | None,
        overrides: list[str],
        run_mode: RunMode,
        from_shell: bool = True,
        validate_sweep_overrides: bool = True,
    ) -> DictConfig:
        options = run_mode, from_shell, validate_sweep_overrides
        keys = [get_override_key(override) for override in overrides]
        if "resume" in keys:
            overrides = [_allow_stored_key(override) for override in overrides]
        has_implied_dataset = "dataset.root" in keys and "dataset" not in keys
        if has_implied_dataset:
            overrides = [*overrides, CUSTOM_DATASET_OVERRIDE]
        config = super().load_configuration(config_name, overrides, *options)
        if not validate_sweep_overrides:  # Hydra is only reading hydra.mode, and would hide errors.
            return config
        if further_choices := _list_further_choices(config, keys):
            task_overrides = config.hydra.overrides.task
            config = super().load_configuration(config_name, [*overrides, *further_choices], *options)
            config.hydra.overrides.task = task_overrides
        if has_implied_dataset and config.resume:  # A resumed run keeps its other dataset settings.
            config.hydra.overrides.task.pop()
        with open_dict(config):
            config.pop("debug", None)
        if isinstance(config.plugins, str):
            config.plugins = [config.plugins]
        if run_mode == RunMode.MULTIRUN:
            require(not config.resume, "to continue a sweep, repeat its command and output=")
            require(config.trainer.devices == config.trainer.num_nodes == 1, DISTRIBUTED_SWEEP_MESSAGE)
        else:
            _resolve_output(config)
            self._label_run(config, keys)
        return config

    def compose_method(self, file_name: str) -> Method:
        """Return the method of the experiment `file_name`, with no other setting."""
        methods = _shipped_methods if self.experiments[file_name].is_shipped else self.project_methods
        if file_name not in methods:
            config = super().load_configuration(CONFIG_NAME, [f"row='{file_name}'"], RunMode.RUN)
            methods[file_name] = extract_method(_get_unresolved_values(config))
        return methods[file_name]

    def _label_run(self, config: DictConfig, override_keys: list[str]) -> None:
        method = extract_method(_get_unresolved_values(config))
        choices = config.hydra.runtime.choices
        file_name = choices.get("row") or choices.get("experiment")
        if file_name in self.experiments:
            label = self.labeler.label_experiment_run(method, file_name, self.experiments[file_name])
        else:
            label = self.labeler.label_plain_run(method)
        if "name" not in override_keys:
            config.name = label.name
        if "published_row" not in override_keys:
            config.published_row = label.published_row
        if config.published_row and not config.resume:
            self.labeler.validate_row(config.published_row, method)


def _get_unresolved_values(config: DictConfig) -> Any:
    return OmegaConf.to_container(config, resolve=False)


def _allow_stored_key(override: str) -> str:
    """Add Hydra's ++ prefix to a key of an open mapping. Its value is later merged into the stored config."""
    return f"++{override}" if override.startswith(OPEN_MAPPING_PREFIXES) else override


def _apply_loss_mask(loss: DictConfig, mask: DictConfig) -> None:
    """Apply a file of conf/losses/. Its keys `more` and `terms` stand for every entry of those mappings."""
    for key in map(str, mask):
        if key == "more":
            loss.more = dict.fromkeys(loss.more, 0.0)
        elif key == "terms":
            for description in loss.terms.values():
                if isinstance(description, DictConfig):
                    description.weight = 0.0
        else:
            loss[key] = mask[key]
            if (term_name := MORE_TERM_BY_WEIGHT.get(key, key)) in loss.more:
                del loss.more[term_name]


def _list_further_choices(config: DictConfig, override_keys: list[str]) -> list[str]:
    """Return the group choices that only the composed `config` reveals."""
    choices = []
    dataset = _get_unresolved_values(config.dataset)
    has_data = any(dataset.get(key) for key in ("root", "paintings", "photos"))
    if has_data and config.hydra.runtime.choices.get("dataset") == "builtin":
        choices.append(CUSTOM_DATASET_OVERRIDE)  # The built-in set's small model is for its images only.
    # The debug group follows the experiment in the defaults list, so an experiment cannot override it.
    if config.get("debug") and "debug" not in override_keys:
        choices.append(f"debug={config.debug}")
    return choices


def _resolve_output(config: DictConfig) -> None:
    """Point `output` at the directory of a resumed run, and check that all nodes compute the same one."""
    values = _get_unresolved_values(config)
    run_directory = values["hydra"]["run"]["dir"]
    output = str(values["output"] if run_directory == "${output}" else run_directory)
    is_timestamped = TIMESTAMP_INTERPOLATION in output
    if config.resume:
        require(
            is_timestamped or output == values["resume"],
            f"resume continues in its own directory: remove output={output}",
        )
        require(
            Path(str(config.resume), "config.yaml").is_file(),
            f"resume={config.resume} is not a run directory (no config.yaml)",
        )
        config.output = config.hydra.run.dir = "${resume}"
    elif config.hydra.mode != RunMode.MULTIRUN:
        require(
            config.trainer.num_nodes == 1 or not is_timestamped,
            f"trainer.num_nodes={config.trainer.num_nodes} needs one output=DIR that all nodes can reach",
        )
