"""Generator classes by kind. Model files store the kind, never a module to import."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from painting2photo.errors import UserError, get_first_line, require
from painting2photo.extensions import import_plugin, list_trusted_modules
from painting2photo.networks.generators.base import Generator

_generator_classes: dict[str, type[Generator]] = {}


def register_generator[G: Generator](kind: str) -> Callable[[type[G]], type[G]]:
    """Return a class decorator that makes `model.generator.kind=<kind>` build that class."""

    def register_class(generator_class: type[G]) -> type[G]:
        existing_class = _generator_classes.get(kind, generator_class)
        require(
            existing_class.__module__ == generator_class.__module__,
            f"the generator kind {kind} is already registered by {existing_class.__module__}",
        )
        _generator_classes[kind] = generator_class
        return generator_class

    return register_class


def build_generator(description: Mapping[str, Any]) -> Generator:
    """Build a generator from plain values, such as {"kind": "resnet", "width": 64, "blocks": 9}.

    Arguments whose value is None are left out. An unknown kind is looked for in the trusted modules.
    """
    arguments = {name: value for name, value in description.items() if value is not None}
    kind = str(arguments.pop("kind", None))
    if kind not in _generator_classes:
        for module_name in list_trusted_modules():
            import_plugin(module_name, "plugins")
            if kind in _generator_classes:
                break
    require(
        kind in _generator_classes,
        f"model.generator.kind={kind} is not one of {', '.join(sorted(_generator_classes))}: "
        "name the module that registers it, with plugins=[MODULE]",
    )
    _reject_unknown_arguments(kind, arguments)
    try:
        return _generator_classes[kind](**arguments)
    except (TypeError, ValueError, RuntimeError) as error:
        raise UserError(f"model.generator: {get_first_line(error)}") from error


def _reject_unknown_arguments(kind: str, arguments: Mapping[str, Any]) -> None:
    """An experiment that changes the kind still inherits the arguments of its parent's generator."""
    parameters = inspect.signature(_generator_classes[kind]).parameters
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        return
    unknown_names = [name for name in arguments if name not in parameters]
    overrides = " ".join(f"model.generator.{name}=null" for name in unknown_names)
    require(
        not unknown_names,
        f"model.generator.kind={kind} has no parameter {', '.join(unknown_names)}: set {overrides}",
    )
