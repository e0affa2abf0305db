"""Running the evaluators, for both `train` and `evaluate`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from PIL import Image

from painting2photo.data.image_cache import ImageCache
from painting2photo.data.splits import Split
from painting2photo.errors import UserError, require
from painting2photo.evaluation.base import EvaluationContext, Evaluator, PaintingSequence
from painting2photo.evaluation.grid_files import write_grid_files
from painting2photo.features.extractor import iterate_batches
from painting2photo.inference.translator import Translator
from painting2photo.storage.results import MetricSpec

TRANSLATION_BATCH_SIZE = 4
UNDECLARED_FORMAT = ".4g"


@dataclass
class EvaluationSuite:
    """The evaluators of a run and the images that they score. `build_evaluation_suite` builds it.

    Attributes:
        metric_specs: The specs of all evaluators, by metric key.
    """

    evaluators: list[Evaluator]
    paintings: ImageCache
    photos: Split
    device: torch.device
    metric_specs: dict[str, MetricSpec] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        for evaluator in self.evaluators:
            for key, spec in evaluator.metric_specs.items():
                _validate_spec(spec, f"{type(evaluator).__name__}.metric_specs[{key!r}]")
            _add_entries(self.metric_specs, evaluator.metric_specs, evaluator)

    def translate_paintings(self, translator: Translator) -> list[Image.Image]:
        """Return the translation of each test painting."""
        batches = iterate_batches(self.paintings, TRANSLATION_BATCH_SIZE)
        return [image for batch in batches for image in translator.translate_in_place(batch)]


@dataclass
class EvaluationScores:
    """The merged results of all evaluators. All fields but `grids` are stored in results.json."""

    raw: dict[str, float] = field(default_factory=dict)
    translated: dict[str, float] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)
    metric_specs: dict[str, MetricSpec] = field(default_factory=dict)
    grids: dict[str, Image.Image] = field(default_factory=dict)

    @property
    def metrics(self) -> dict[str, float]:
        """The metrics under their logged names, raw/KEY and translated/KEY."""
        raw = {f"raw/{key}": value for key, value in self.raw.items()}
        return raw | {f"translated/{key}": value for key, value in self.translated.items()}


def run_evaluators(
    suite: EvaluationSuite,
    translations: Sequence[Image.Image],
    output_directory: Path,
    loggers: Sequence[Any] = (),
    step: int = 0,
) -> EvaluationScores:
    """Score `translations`, one for each of `suite.paintings`. The global random state is preserved.

    Args:
        suite: The evaluators.
        translations: RGB images of the paintings' sizes.
        output_directory: Receives the image grids.
        loggers: Each receives the metrics and the image grids.
        step: The training step under which they are logged.
    """
    context = EvaluationContext(PaintingSequence(suite.paintings), translations, suite.photos, suite.device)
    scores = EvaluationScores()
    image_rows: dict[str, dict[str, list[Image.Image]]] = {}
    for evaluator in suite.evaluators:
        with torch.no_grad(), torch.random.fork_rng(devices=[]):
            result = evaluator.evaluate(context)
        for merged, metrics in (scores.raw, result.raw), (scores.translated, result.translated):
            _add_entries(merged, {key: float(value) for key, value in metrics.items()}, evaluator)
        _add_entries(scores.details, result.details, evaluator)
        _add_entries(image_rows, result.image_rows, evaluator)

    undeclared_specs = {
        key: MetricSpec(key, UNDECLARED_FORMAT) for key in scores.translated if key not in suite.metric_specs
    }
    for key, spec in (suite.metric_specs | undeclared_specs).items():
        if key in scores.translated:
            scores.metric_specs[key] = spec
    for name, rows in image_rows.items():
        scores.grids[name] = write_grid_files(rows, output_directory, name)
    for logger in loggers:
        if scores.metrics:
            logger.log_metrics(scores.metrics, step)
        for name, grid in scores.grids.items():
            logger.log_image_grid(f"evaluation/{name}", grid, step)
    return scores


def _validate_spec(spec: MetricSpec, name: str) -> None:
    require(isinstance(spec, MetricSpec), f"{name} must be a MetricSpec, not {spec!r}")
    require(
        spec.direction in ("min", "max", None), f"{name}: direction={spec.direction} is not min, max or None"
    )
    try:
        format(0.0, spec.format)
    except ValueError as error:
        raise UserError(f"{name}: format={spec.format} cannot format a float") from error


def _add_entries[T](merged: dict[str, T], entries: Mapping[str, T], evaluator: Evaluator) -> None:
    for key, value in entries.items():
        require(
            key not in merged,
            f"{type(evaluator).__name__} uses the key {key}, which another evaluator uses too: rename it",
        )
        merged[key] = value
