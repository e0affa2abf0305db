"""results.json: the outcome of a training run or an evaluation."""

import dataclasses
import importlib.metadata
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Self

from painting2photo.config.formats import require_supported_format
from painting2photo.config.published_rows import PUBLISHED_ROWS
from painting2photo.errors import UserError
from painting2photo.io.atomic import open_atomic_file

RESULTS_FORMAT = 1
RESULTS_FILE_NAME = "results.json"
UNSTORED_FIELDS = ("stop_signal",)


@dataclass(frozen=True)
class MetricSpec:
    """How a report shows a metric.

    Attributes:
        label: The column heading.
        format: A format specification, such as ".2f".
        direction: "min" if lower values are better, "max" if higher ones are, None if neither.
    """

    label: str
    format: str = ".3f"
    direction: Literal["min", "max"] | None = None


@dataclass(kw_only=True)
class RunResults:
    """The contents of results.json. Each field's name is its key in the file.

    Attributes:
        name: The method's name in a report.
        dataset: The data set's name.
        recipe: The settings that determine the result, by dotted key.
        finished: False if the run was interrupted and can be resumed.
        published_row: The row of the paper's tables that the run declares it reproduces.
        hashes: Content hashes of the training set and of the files in `recipe`.
        raw: The metrics of the untranslated paintings.
        translated: The metrics of their translations.
        details: Per-image values, and the identifiers of the test set and the reference.
        metric_specs: How to show each metric. Empty in files of earlier releases.
        split: An evaluation's `test_share` and `holdout`.
        seed: The training seed. It and the fields below apply to training runs only.
        steps: The number of training steps.
        pairs: The number of image pairs seen.
        seconds: The training time, without compilation.
        warm_up_seconds: The compilation time.
        max_time: `trainer.max_time`, in seconds.
        stopped_early: Whether a callback, such as EarlyStopping, ended the run before its schedule did.
        device: The device type.
        tuning: The speed techniques in use, by their names in `trainer.tuning`.
        gpu_gigabytes: The peak of reserved GPU memory.
        losses: The weighted losses of the last log row.
        model_hash: The content hash of the model file.
        optimized_metric: The final value of the metric that the setting `optimized_metric` names.
        version: The release that wrote the file.
        stop_signal: The number of the signal that interrupted the run, or 0. It is not stored.
    """

    name: str
    dataset: str
    recipe: dict[str, Any]
    finished: bool
    published_row: str | None = None
    hashes: dict[str, str] = field(default_factory=dict)
    raw: dict[str, float] = field(default_factory=dict)
    translated: dict[str, float] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)
    metric_specs: dict[str, MetricSpec] = field(default_factory=dict)
    split: dict[str, float] | None = None
    seed: int | None = None
    steps: int | None = None
    pairs: int | None = None
    seconds: float | None = None
    warm_up_seconds: float | None = None
    max_time: float | None = None
    stopped_early: bool = False
    device: str | None = None
    tuning: dict[str, bool] = field(default_factory=dict)
    gpu_gigabytes: float | None = None
    losses: dict[str, float] = field(default_factory=dict)
    model_hash: str | None = None
    optimized_metric: float | None = None
    version: str = field(default_factory=lambda: importlib.metadata.version("painting2photo"))
    stop_signal: int = field(default=0, compare=False)

    def save(self, path: Path) -> None:
        """Write the file `path` atomically. Empty fields are omitted."""
        stored: dict[str, Any] = {"format": RESULTS_FORMAT}
        for key, value in dataclasses.asdict(self).items():
            is_empty = value is None or value == {}
            # A missing published_row marks a file of an earlier release.
            if key not in UNSTORED_FIELDS and (not is_empty or key in ("recipe", "published_row")):
                stored[key] = value
        with open_atomic_file(path) as file:
            file.write(json.dumps(stored, indent=2).encode() + b"\n")

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read the file `path`. Raises UserError if it is damaged or from a newer release."""
        damage_message = f"{path} is damaged, or is not a run's results"
        try:
            stored = json.loads(path.read_bytes())
            stored_format = stored["format"]
        except (ValueError, KeyError, TypeError) as error:
            raise UserError(damage_message) from error
        require_supported_format(stored_format, RESULTS_FORMAT, path)
        values = {item.name: stored[item.name] for item in dataclasses.fields(cls) if item.name in stored}
        values.setdefault("version", "")
        if "published_row" not in stored and stored.get("name") in PUBLISHED_ROWS:
            values["published_row"] = stored["name"]
        try:
            specs = stored.get("metric_specs", {})
            values["metric_specs"] = {metric: MetricSpec(**spec) for metric, spec in specs.items()}
            return cls(**values)
        except (AttributeError, TypeError) as error:
            raise UserError(damage_message) from error
