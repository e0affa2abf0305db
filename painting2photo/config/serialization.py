"""Configs as plain values, for storing and comparing."""

import dataclasses
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from painting2photo.config.train import TrainConfig

RECIPE_PREFIXES = (
    "init_from",
    "dataset.",
    "model.",
    "loss.",
    "optimizer.",
    "callbacks.",
    "trainer.max_",
    "trainer.devices",
    "trainer.num_nodes",
    "trainer.arguments.",
)


def convert_to_container(config: Any) -> dict[str, Any]:
    """Return the dataclass `config` as nested dictionaries, with absolute paths."""
    return dataclasses.asdict(
        config, dict_factory=lambda fields: {name: _convert_field(name, value) for name, value in fields}
    )


def _convert_field(name: str, value: Any) -> Any:
    if isinstance(value, list):
        return [_convert_field(name, item) for item in value]
    is_weights_file = name == "weights" and value and os.path.isfile(value)
    return os.path.abspath(value) if isinstance(value, Path) or is_weights_file else value


def flatten_mapping(mapping: Mapping[Any, Any], prefix: str = "") -> dict[str, Any]:
    """Return the leaves of the nested `mapping` by dotted key. An empty mapping has no leaves."""
    leaves: dict[str, Any] = {}
    for name, value in mapping.items():
        if isinstance(value, Mapping):
            leaves |= flatten_mapping(value, f"{prefix}{name}.")
        else:
            leaves[f"{prefix}{name}"] = value
    return leaves


def extract_recipe(config: TrainConfig) -> dict[str, Any]:
    """Return the settings that determine a result, by dotted key, without the seed and the data paths.

    Runs with equal recipes are repeats of one experiment.
    """
    return {
        key: value
        for key, value in flatten_mapping(convert_to_container(config)).items()
        if key.startswith(RECIPE_PREFIXES) and key != "dataset.root" and not key.endswith(".directory")
    }
