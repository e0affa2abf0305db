"""A run's `name` and `published_row`, from its experiment file and what was changed after it."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from painting2photo.cli.experiments import Experiment, read_shipped_experiments
from painting2photo.config.published_rows import PUBLISHED_ROWS
from painting2photo.config.serialization import flatten_mapping
from painting2photo.config.train import DEFAULT_RUN_NAME
from painting2photo.errors import require

METHOD_PREFIXES = ("init_from", "model.", "loss.", "optimizer.")
NON_METHOD_KEYS = {
    *(f"model.generator.{name}" for name in ("width", "widths", "blocks", "levels")),
    *(f"model.discriminator.{name}" for name in ("width", "head_width")),
    *(f"optimizer.{name}" for name in ("lr", "epochs", "warmup_steps")),
    *("model.pool", "model.backbone.weights", "model.parts_network.weights"),
}
"""Sizes, the training budget and file locations: changing them does not make another method."""
MODIFIED_SUFFIX = ", modified"

type Method = dict[str, Any]


class RunLabel(NamedTuple):
    name: str
    published_row: str | None


def extract_method(config: Mapping[str, Any]) -> Method:
    """Return the settings of `config` that define its method, by dotted key."""
    method = {
        key: value
        for key, value in flatten_mapping(config).items()
        if key.startswith(METHOD_PREFIXES) and key not in NON_METHOD_KEYS and value is not None
    }
    method["model.discriminator.layers"] = bool(method.get("model.discriminator.layers"))
    return method


class RunLabeler:
    """Labels runs. `compose_method` returns the method of one experiment alone, given its file name."""

    def __init__(self, compose_method: Callable[[str], Method]) -> None:
        self.compose_method = compose_method
        self.row_files = {
            experiment.settings["published_row"]: file_name
            for file_name, experiment in read_shipped_experiments().items()
            if experiment.settings.get("published_row") and "hydra" not in experiment.settings
        }

    def label_plain_run(self, method: Method) -> RunLabel:
        """Without an experiment, a run is a published row only if it has that experiment's method."""
        for row in reversed(PUBLISHED_ROWS):  # The default recipe is the last row.
            file_name = self.row_files[row]
            # Composition is slow, so first compare the loss settings that the file itself has.
            own_settings = flatten_mapping(
                read_shipped_experiments()[file_name].settings.get("loss", {}), "loss."
            )
            if own_settings.items() <= method.items() and method == self.compose_method(file_name):
                return RunLabel(row, row)
        return RunLabel(DEFAULT_RUN_NAME, None)

    def label_experiment_run(self, method: Method, file_name: str, experiment: Experiment) -> RunLabel:
        """Neither the name nor the row is inherited from a parent experiment."""
        name = str(experiment.settings.get("name") or file_name)
        if method != self.compose_method(file_name):
            return RunLabel(name + MODIFIED_SUFFIX, None)
        return RunLabel(name, experiment.settings.get("published_row"))

    def validate_row(self, row: str, method: Method) -> None:
        """Refuse `published_row=row` unless `method` is that of the row's shipped experiment."""
        require(row in PUBLISHED_ROWS, f"published_row={row} is not one of {'; '.join(PUBLISHED_ROWS)}")
        expected = self.compose_method(self.row_files[row])
        changed_keys = sorted(key for key in method | expected if method.get(key) != expected.get(key))
        require(
            not changed_keys,
            f"published_row={row} needs the method of experiment={self.row_files[row]}, "
            f"but this run differs in {', '.join(changed_keys)}",
        )
