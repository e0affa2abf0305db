"""The first table of a test set: a column for each metric that the runs' stored specs declare."""

import math

import numpy as np

from painting2photo.evaluation.metric_specs import LEGACY_SPECS, QUALITY_SPECS
from painting2photo.reporting.notes import (
    RAW_LABEL,
    SEED_NOTE,
    describe_reference,
    describe_unequal_steps,
    join_sentences,
)
from painting2photo.reporting.probe_tables import is_probe_metric
from painting2photo.reporting.published import FEATURE_NETWORK_NOTE
from painting2photo.reporting.runs import Method, Run
from painting2photo.reporting.tables import Table
from painting2photo.storage.results import MetricSpec

BASELINE_RELATIVE_TOLERANCE = 0.02
"""Allows for the rounding of different devices when two runs' raw scores are compared."""
BASELINE_ABSOLUTE_TOLERANCE = 1e-4
NEAREST_NOTE = "Nearest photo is the least cosine distance to a training photo; 0 is memorised."


def build_summary_table(methods: list[Method]) -> Table:
    """Return a row for the raw paintings, then the mean and std over seeds of each method."""
    runs = [run for method in methods for run in method.runs]
    specs = _collect_specs(runs)
    baselines = {key: [run.results.raw[key] for run in runs if key in run.results.raw] for key in specs}
    rows = []
    if any(baselines.values()):
        cells = [_format_mean(baselines[key][:1], spec.format) for key, spec in specs.items()]
        rows.append([RAW_LABEL, "", "", *cells])
    for method in methods:
        pair_counts = [run.results.pairs for run in method.runs if run.results.pairs is not None]
        mean_pair_count = f"{np.mean(pair_counts):.0f}" if pair_counts else ""
        cells = [_format_mean(method.list_scores(key), spec.format) for key, spec in specs.items()]
        rows.append([method.label, str(len(method.runs)), mean_pair_count, *cells])
    header = ["method", "seeds", "pairs seen", *(spec.label for spec in specs.values())]
    return Table("quality", "Realism and faithfulness", _build_note(methods, specs, baselines), header, rows)


def _collect_specs(runs: list[Run]) -> dict[str, MetricSpec]:
    """Return the columns by metric key. If runs declare one key differently, the first run's spec applies."""
    specs: dict[str, MetricSpec] = {}
    for run in runs:
        for key, spec in (run.results.metric_specs or LEGACY_SPECS).items():
            if key in run.results.translated and not is_probe_metric(key, run):
                specs.setdefault(key, spec)
    return {key: specs[key] for key in [*QUALITY_SPECS, *specs] if key in specs}


def _format_mean(values: list[float], format_spec: str) -> str:
    if not values:
        return ""
    mean = format(np.mean(values), format_spec)
    return f"{mean} ± {np.std(values, ddof=1):{format_spec}}" if len(values) > 1 else mean


def _build_note(
    methods: list[Method], specs: dict[str, MetricSpec], baselines: dict[str, list[float]]
) -> str:
    runs = [run for method in methods for run in method.runs]
    sentences = [describe_unequal_steps(methods)]
    for run in runs:
        if run.has_kid and (count := run.results.details.get("count")):
            sentences.append(f"{count['paintings']} paintings against {count['photos']} photos.")
    for direction, adjective in ("min", "Lower"), ("max", "Higher"):
        if labels := [spec.label for spec in specs.values() if spec.direction == direction]:
            sentences.append(f"{adjective} is better: {', '.join(labels)}.")
    if references := [describe_reference(run) for run in runs if run.has_kid]:
        sentences += [*references, FEATURE_NETWORK_NOTE]
    if labels := [spec.label for key, spec in specs.items() if not _are_all_close(baselines[key])]:
        sentences.append(
            f"Not comparable between runs, since their raw paintings' scores differ: {', '.join(labels)}."
        )
    if not any(run.results.translated for run in runs):
        sentences.append("These runs were not scored: use evaluate.")
    if "nearest_least" in specs:
        sentences.append(NEAREST_NOTE)
    if any(len(method.runs) > 1 for method in methods):
        sentences.append(SEED_NOTE)
    return join_sentences(sentences)


def _are_all_close(values: list[float]) -> bool:
    return all(
        math.isclose(
            value, values[0], rel_tol=BASELINE_RELATIVE_TOLERANCE, abs_tol=BASELINE_ABSOLUTE_TOLERANCE
        )
        for value in values[1:]
    )
