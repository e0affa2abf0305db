"""Users' classes and modules: building them from a config, and deciding which may be imported.

A stored file can name a module, but that never imports it. Only the command line, the user's own YAML files
and installed entry points can make a module trusted.
"""

import importlib
import inspect
from collections.abc import Iterable, Mapping
from importlib.metadata import entry_points
from typing import Any

from painting2photo.errors import UserError, get_first_line, require

TARGET_KEY = "_target_"
ENTRY_POINT_GROUP = "painting2photo.plugins"

_trusted_modules: list[str] = []


def trust_modules(module_names: Iterable[str]) -> None:
    """Allow `module_names` to be imported when a stored file needs what they define."""
    _trusted_modules.extend(name for name in module_names if name not in _trusted_modules)


def list_trusted_modules() -> list[str]:
    """Return the modules passed to `trust_modules`, then those of installed entry points."""
    return [*_trusted_modules, *(entry_point.module for entry_point in entry_points(group=ENTRY_POINT_GROUP))]


def import_plugin(module_name: str, setting: str) -> Any:
    """Import a user's module. `setting` is the config key that names it, for the error message."""
    try:
        return importlib.import_module(module_name)
    except (ImportError, ValueError) as error:
        message = f"{setting}: cannot import {module_name} ({get_first_line(error)})"
        if isinstance(error, ModuleNotFoundError) and error.name == module_name.partition(".")[0]:
            message += ": run from the project directory, or add that directory to PYTHONPATH"
        raise UserError(message) from error


def resolve_target[T](description: Mapping[str, Any], base_class: type[T], setting: str) -> type[T]:
    """Return the class that the `_target_` of `description` names, which must subclass `base_class`."""
    target = str(description.get(TARGET_KEY) or "")
    module_name, _, class_name = target.rpartition(".")
    require(module_name, f"{setting}.{TARGET_KEY}={target} must have the form module.Class")
    target_class: Any = getattr(import_plugin(module_name, setting), class_name, None)
    require(target_class is not None, f"{setting}: the module {module_name} does not define {class_name}")
    require(
        isinstance(target_class, type) and issubclass(target_class, base_class),
        f"{setting}: {target} must be a subclass of {base_class.__module__}.{base_class.__name__}",
    )
    return target_class


def instantiate[T](description: Mapping[str, Any], base_class: type[T], setting: str, **defaults: Any) -> T:
    """Build the `_target_` class of `description`, with its other keys as keyword arguments.

    Args:
        description: Plain values from a trusted config. Nested `_target_` keys are not instantiated.
        base_class: The class that the target must subclass.
        setting: The config key of `description`, for error messages.
        defaults: Further arguments, each passed only if the constructor has a parameter of that name.
    """
    target_class = resolve_target(description, base_class, setting)
    signature = inspect.signature(target_class)
    arguments = {name: value for name, value in defaults.items() if name in signature.parameters}
    arguments |= {name: value for name, value in description.items() if name != TARGET_KEY}
    try:
        signature.bind(**arguments)
    except TypeError as error:
        raise UserError(f"{setting}: {description[TARGET_KEY]}: {error}") from error
    return target_class(**arguments)
