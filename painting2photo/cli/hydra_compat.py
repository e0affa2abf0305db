"""Every use of Hydra's private API. pyproject.toml pins Hydra to 1.3."""

import argparse
import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.utils import get_args_parser
from omegaconf import DictConfig


class ConfigLoader(ConfigLoaderImpl):
    """Hydra's loader, which composes the config of each run, each sweep job and `--cfg job`.

    Hydra 1.3 has no public hook into composition, so a command subclasses this one.
    """

    def adjust_defaults(self, config: DictConfig, sources: dict[str, DictConfig]) -> None:
        """Change `config` after all config files are merged, and before command-line values are applied.

        `sources` holds the content of each merged file by its path, such as "losses/no_cycle".
        """

    def _compose_config_from_defaults_list(self, defaults: Any, repo: Any) -> DictConfig:
        config = super()._compose_config_from_defaults_list(defaults, repo)
        sources = {item.config_path: repo.load_config(item.config_path).config for item in defaults}
        self.adjust_defaults(config, sources)
        return config


@contextmanager
def use_config_loader(loader_class: type[ConfigLoader]) -> Iterator[None]:
    """Make each Hydra instance that is created in the block compose with `loader_class`."""
    hydra_module: Any = importlib.import_module("hydra._internal.hydra")
    previous_class = hydra_module.ConfigLoaderImpl
    hydra_module.ConfigLoaderImpl = loader_class
    try:
        yield
    finally:
        hydra_module.ConfigLoaderImpl = previous_class


def patch_hydra_parser() -> None:
    """Call before `hydra.main`: Python 3.14's argparse rejects the lazy help of Hydra's completion flag."""
    hydra_main: Any = importlib.import_module("hydra.main")
    hydra_main.get_args_parser = _build_parser_without_help_check


def _build_parser_without_help_check() -> argparse.ArgumentParser:
    parser_class: Any = argparse.ArgumentParser
    original_check = parser_class._check_help
    parser_class._check_help = lambda self, action: None
    try:
        return get_args_parser()
    finally:
        parser_class._check_help = original_check
