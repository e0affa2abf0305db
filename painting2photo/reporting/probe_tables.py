"""The tables of the linear probes: the paper's Tables 3 and 4, and the confusion matrices."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from painting2photo.config.evaluator import CLASSIFICATION, SEGMENTATION
from painting2photo.reporting.bootstrap import estimate_ratio
from painting2photo.reporting.notes import RAW_LABEL, SEED_NOTE, describe_unequal_steps, join_sentences
from painting2photo.reporting.published import PUBLISHED_NOTE, PUBLISHED_SCORES
from painting2photo.reporting.runs import Method, Run
from painting2photo.reporting.tables import Table

type ProbeDetails = dict[str, Any]
"""One probe's entry in `RunResults.details`."""
type TermFunction = Callable[[ProbeDetails, str], np.ndarray]
"""Returns (paintings, 2): each one's numerator and denominator, for the side "raw" or "translated"."""


class _ProbeRow(NamedTuple):
    method: Method
    details_by_seed: list[ProbeDetails]


def _compute_accuracy_terms(details: ProbeDetails, side: str) -> np.ndarray:
    is_correct = np.equal(details[side], details["truth"])
    return np.stack([is_correct, np.ones_like(is_correct)], 1).astype(float)


def _compute_pixel_accuracy_terms(details: ProbeDetails, side: str) -> np.ndarray:
    counts = np.array(details[side], float)
    true_negatives, _, _, true_positives = counts.T
    return np.stack([true_negatives + true_positives, counts.sum(1)], 1)


def _compute_iou_terms(details: ProbeDetails, side: str) -> np.ndarray:
    _, false_positives, false_negatives, true_positives = np.array(details[side], float).T
    return np.stack([true_positives, false_positives + false_negatives + true_positives], 1)


TASK_TITLES = {CLASSIFICATION: "The paper's Table 3", SEGMENTATION: "The paper's Table 4"}
TASK_METRICS: dict[str, dict[str, TermFunction]] = {
    CLASSIFICATION: {"accuracy": _compute_accuracy_terms},
    SEGMENTATION: {"pixel accuracy": _compute_pixel_accuracy_terms, "IoU": _compute_iou_terms},
}
HELD_OUT_KEYS = ("accuracy", "pixel_accuracy", "iou")


def is_probe_metric(key: str, run: Run) -> bool:
    """Return whether the metric `key` of `run` is one that a probe's tables show."""
    backbone, _, name = key.partition("/")
    has_probe = any(f"{task}/{backbone}" in run.results.details for task in TASK_TITLES)
    return has_probe and (name in HELD_OUT_KEYS or name.startswith("recall_"))


def build_probe_tables(methods: list[Method]) -> list[Table]:
    """Return a table for each probe, and a confusion table for each classifier."""
    keys = {key for method in methods for run in method.runs for key in run.results.details}
    tables = []
    for key in sorted(keys):
        task, _, backbone = key.partition("/")
        if task not in TASK_TITLES or not backbone:
            continue
        for number, rows in enumerate(_group_by_baseline(methods, key), 1):
            probe_name = f"{backbone} {number}" if number > 1 else backbone
            tables.append(_build_score_table(task, probe_name, rows))
            if task == CLASSIFICATION:
                tables.append(_build_confusion_table(probe_name, rows))
    return tables


def _group_by_baseline(methods: list[Method], key: str) -> list[list[_ProbeRow]]:
    """Separate the runs whose probe weights or labels differ, by their outputs on the raw paintings."""
    groups: dict[str, list[_ProbeRow]] = defaultdict(list)
    for method in methods:
        details_by_baseline: dict[str, list[ProbeDetails]] = defaultdict(list)
        for run in method.runs:
            if details := run.results.details.get(key):
                details_by_baseline[str((details["raw"], details.get("truth")))].append(details)
        for baseline, details_by_seed in details_by_baseline.items():
            groups[baseline].append(_ProbeRow(method, details_by_seed))
    return list(groups.values())


def _build_score_table(task: str, probe_name: str, probe_rows: list[_ProbeRow]) -> Table:
    baseline_details = probe_rows[0].details_by_seed[0]
    header = ["method"]
    raw_row = [RAW_LABEL]
    method_rows = [[row.method.label] for row in probe_rows]
    for metric, compute_terms in TASK_METRICS[task].items():
        header += [f"{metric} %", "change from raw", "published (other data)"]
        raw_terms = compute_terms(baseline_details, "raw")[None]
        raw_row += [estimate_ratio(raw_terms).format_interval(), "", ""]
        for cells, (method, details_by_seed) in zip(method_rows, probe_rows, strict=True):
            terms = np.stack([compute_terms(details, "translated") for details in details_by_seed])
            change = estimate_ratio(terms, raw_terms).format_interval(format_spec="+.1f")
            published = (
                f"{PUBLISHED_SCORES[metric][method.published_row]:.2f}" if method.published_row else ""
            )
            cells += [_format_score(terms), change, published]
    title = f"{TASK_TITLES[task]}: {task}, by {probe_name}"
    return Table(f"{task}-{probe_name}", title, _build_note(probe_rows), header, [raw_row, *method_rows])


def _format_score(terms: np.ndarray) -> str:
    text = estimate_ratio(terms).format_interval()
    if len(terms) == 1:
        return text
    percentages = [100 * estimate_ratio(seed_terms[None]).value for seed_terms in terms]
    return f"{text} ± {np.std(percentages, ddof=1):.1f}"


def _build_note(rows: list[_ProbeRow]) -> str:
    details = rows[0].details_by_seed[0]
    sentences = [
        describe_unequal_steps([row.method for row in rows]),
        f"{len(details['raw'])} paintings. Brackets are 95% intervals from resampling them.",
    ]
    if any(len(row.details_by_seed) > 1 for row in rows):
        sentences.append(SEED_NOTE)
    held_out = details["photos"]
    if scores := [f"{key.replace('_', ' ')} {held_out[key]:.1%}" for key in HELD_OUT_KEYS if key in held_out]:
        sentences.append(f"The probe on held-out photos: {', '.join(scores)}.")
    if any(row.method.published_row for row in rows):
        sentences.append(PUBLISHED_NOTE)
    return join_sentences(sentences)


def _build_confusion_table(probe_name: str, probe_rows: list[_ProbeRow]) -> Table:
    baseline_details = probe_rows[0].details_by_seed[0]
    classes = baseline_details["classes"]
    matrices = [(RAW_LABEL, np.array(baseline_details["raw_confusion"]))]
    for method, details_by_seed in probe_rows:
        seed_matrices = [details["translated_confusion"] for details in details_by_seed]
        matrices.append((method.label, np.mean(seed_matrices, 0)))
    rows = []
    for label, matrix in matrices:
        for index, (class_name, counts) in enumerate(zip(classes, matrix, strict=True)):
            if counts.sum():
                recall = f"{100 * counts[index] / counts.sum():.0f}"
                rows.append([label, class_name, recall, *(f"{count:.3g}" for count in counts)])
    header = ["method", "true class", "recall %", *classes]
    note = "How many paintings of each true class were given each class, as a mean over seeds."
    return Table(f"confusion-{probe_name}", f"Recall and confusion, by {probe_name}", note, header, rows)
