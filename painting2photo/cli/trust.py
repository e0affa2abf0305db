"""Which modules a command may import. See `painting2photo.extensions` for the rule."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from painting2photo.cli.experiments import read_project_experiments
from painting2photo.errors import require
from painting2photo.extensions import TARGET_KEY, import_plugin, list_trusted_modules, trust_modules

PACKAGE_PREFIX = "painting2photo."
SAFE_LIGHTNING_CALLBACKS = {
    f"pytorch_lightning.callbacks.{class_name}"
    for class_name in (
        *("DeviceStatsMonitor", "EarlyStopping", "LearningRateMonitor", "ModelCheckpoint", "ModelSummary"),
        "Timer",
    )
}


def load_plugins(module_names: list[str]) -> None:
    """Import `module_names`. Trust them, and the `plugins` of the project's experiment files."""
    trust_modules(module_names)
    for experiment in read_project_experiments().values():
        if isinstance(plugins := experiment.settings.get("plugins"), list):
            trust_modules(map(str, plugins))
    for module_name in module_names:
        import_plugin(module_name, "plugins")


def require_trusted_config(stored: Mapping[str, Any], requested: Mapping[str, Any], directory: Path) -> None:
    """Refuse a stored config that names code which the user has not named. Nothing is imported.

    Args:
        stored: The resolved config of the run in `directory`.
        requested: The config of this command, whose `_target_` classes are trusted.
        directory: The run directory.
    """
    user_configs = [requested, *(experiment.settings for experiment in read_project_experiments().values())]
    trusted_targets = {str(description[TARGET_KEY]) for description in _find_descriptions(user_configs)}
    module_names = list(stored["plugins"])
    for description in _find_descriptions(stored):
        target = str(description[TARGET_KEY])
        if target not in trusted_targets and not _is_safe_description(description, directory):
            module_names.append(target.rpartition(".")[0] or target)
    trusted_modules = list_trusted_modules()
    untrusted_modules = [name for name in module_names if name not in trusted_modules]
    require(
        not untrusted_modules,
        f"the config of {directory} names the module {next(iter(untrusted_modules), '')!r}, which is not "
        "imported unless you name it: run from the project's directory, or pass "
        f"plugins=[{','.join(' '.join(name.split()) for name in dict.fromkeys(module_names))}]",
    )


def _find_descriptions(value: Any) -> Iterator[Mapping[str, Any]]:
    """Yield each mapping in `value`, at any depth, that has a `_target_`."""
    if isinstance(value, Mapping):
        if value.get(TARGET_KEY):
            yield value
        yield from _find_descriptions(list(value.values()))
    elif isinstance(value, list):
        for item in value:
            yield from _find_descriptions(item)


def _is_safe_description(description: Mapping[str, Any], directory: Path) -> bool:
    """Accept this package's classes and a few of Lightning's, if they write only below `directory`."""
    target = str(description[TARGET_KEY])
    if not target.startswith(PACKAGE_PREFIX) and target not in SAFE_LIGHTNING_CALLBACKS:
        return False
    output_path = Path(str(description.get("dirpath") or directory), str(description.get("filename") or ""))
    return output_path.resolve().is_relative_to(directory.resolve())
