"""Finished runs, grouped into a report's sections and into the rows of their tables."""

import csv
import hashlib
import json
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from painting2photo.config.published_rows import PUBLISHED_ROWS
from painting2photo.storage.results import RunResults

CONTENT_HASH_PREFIX = "sha256:"
"""Starts a test set's identifier if that is a hash of its content. Other identifiers hash file names."""
SHORT_HASH_LENGTH = 8
MAX_DIFFERENCES_LENGTH = 60
"""The limit, in characters, of the settings in a row's label."""
LOSS_PREFIX = "loss/"

type LossCurves = dict[str, dict[int, float]]
"""For each loss term, its value by step."""


@dataclass(frozen=True)
class Run:
    """A finished training run or evaluation."""

    directory: Path
    results: RunResults

    @property
    def identity(self) -> dict[str, Any]:
        """The recipe, with content hashes instead of paths wherever the results store them."""
        return self.results.recipe | self.results.hashes

    @property
    def is_evaluation(self) -> bool:
        return self.results.seed is None

    @property
    def has_kid(self) -> bool:
        return "kid" in self.results.translated

    def read_loss_curves(self) -> LossCurves:
        """Read the losses of metrics.csv, with the two directions summed."""
        path = self.directory / "metrics.csv"
        curves: LossCurves = defaultdict(lambda: defaultdict(float))
        for row in csv.DictReader(path.read_text("utf-8").splitlines() if path.exists() else []):
            for key, value in row.items():
                if key.startswith(LOSS_PREFIX) and value:
                    term = key.removeprefix(LOSS_PREFIX).partition("_to_")[0]
                    curves[term][int(row["step"])] += float(value)
        return dict(curves)


@dataclass(frozen=True)
class Method:
    """Runs of one recipe on one data set, which differ only in their seeds. No seed occurs twice.

    Attributes:
        label: The runs' name, followed by what distinguishes them from other runs of that name.
    """

    label: str
    runs: list[Run]

    @property
    def published_row(self) -> str | None:
        """The row of the paper's tables, if every run declares the same one."""
        row = self.runs[0].results.published_row
        is_shared = all(run.results.published_row == row for run in self.runs)
        return row if is_shared and row in PUBLISHED_ROWS else None

    def list_scores(self, key: str) -> list[float]:
        """Return the metric `key` of the translations, from each run that has it."""
        return [run.results.translated[key] for run in self.runs if key in run.results.translated]


def group_runs(runs: list[Run]) -> dict[str, list[Method]]:
    """Group the runs that share test paintings and a KID reference, under a title for each group."""
    methods_by_title = {}
    for name, test_set_runs in _group_by_test_set(runs).items():
        for number, comparable_runs in enumerate(_group_by_reference(test_set_runs), 1):
            title = f"{name} (reference {number})" if number > 1 else name
            methods_by_title[title] = _group_by_method(comparable_runs)
    return dict(sorted(methods_by_title.items()))


def _group_by_test_set(runs: list[Run]) -> dict[str, list[Run]]:
    """A run that was not scored joins the first test set of its data set's name."""
    groups: dict[str, list[Run]] = defaultdict(list)
    titles: dict[object, str] = {}
    first_titles: dict[str, str] = {}
    test_set_counts: Counter[str] = Counter()
    for run in runs:
        name = run.results.dataset
        if test_set := run.results.details.get("test_set"):
            key = test_set if test_set.startswith(CONTENT_HASH_PREFIX) else (name, test_set)
            if key not in titles:
                test_set_counts[name] += 1
                number = test_set_counts[name]
                titles[key] = f"{name} (test set {number})" if number > 1 else name
            first_titles.setdefault(name, titles[key])
            groups[titles[key]].append(run)
    for run in runs:
        if not run.results.details.get("test_set"):
            groups[first_titles.get(run.results.dataset, run.results.dataset)].append(run)
    return groups


def _group_by_reference(runs: list[Run]) -> list[list[Run]]:
    """Results that store no reference form one group. Runs without a KID join the first group."""
    references = {
        run.directory: json.dumps(run.results.details.get("reference"), sort_keys=True)
        for run in runs
        if run.has_kid
    }
    first_reference = next(iter(references.values()), "")
    groups: dict[str, list[Run]] = defaultdict(list)
    for run in runs:
        groups[references.get(run.directory, first_reference)].append(run)
    return list(groups.values())


def _group_by_method(runs: list[Run]) -> list[Method]:
    """A run whose seed is already in its method's row starts another row. Evaluations have no seed."""
    groups: dict[tuple[str, str, int], list[Run]] = defaultdict(list)
    seed_counts: Counter[tuple[str, str, int | None]] = Counter()
    for run in runs:
        name = run.results.name
        identity = json.dumps([run.is_evaluation, run.identity], sort_keys=True)
        seed_key = name, identity, run.results.seed
        seed_counts[seed_key] += 1
        groups[name, identity, seed_counts[seed_key]].append(run)
    methods = []
    for (name, _, repeat_number), members in groups.items():
        same_name_runs = [run for run in runs if run.results.name == name]
        peers = [run for run in same_name_runs if run.is_evaluation == members[0].is_evaluation]
        differences = _summarize_differences(members[0], peers)
        if members[0].is_evaluation and len(peers) < len(same_name_runs):
            differences.insert(0, "evaluation")
        if repeat_number > 1:
            differences.append(f"repeat {repeat_number}")
        methods.append(Method(f"{name} ({', '.join(differences)})" if differences else name, members))
    return sorted(methods, key=_get_sort_key)


def _get_sort_key(method: Method) -> tuple[int, str]:
    """The paper's rows come first, in the paper's order."""
    row = method.published_row
    return PUBLISHED_ROWS.index(row) if row else len(PUBLISHED_ROWS), method.label


def _summarize_differences(run: Run, peers: list[Run]) -> list[str]:
    """Describe `run` within MAX_DIFFERENCES_LENGTH characters, differently from each other recipe of `peers`.

    If all differences do not fit, the shortest ones that suffice are used; if those do not fit either, they
    are truncated and end in a hash of the recipe.
    """
    differences = _describe_differences(run, peers)
    if len(", ".join(differences.values())) <= MAX_DIFFERENCES_LENGTH:
        return list(differences.values())
    selected = []
    for key in sorted(differences, key=lambda key: len(differences[key])):
        matching_peers = [peer for peer in peers if peer.identity.get(key) == run.identity[key]]
        if len(matching_peers) < len(peers):
            selected.append(differences[key])
            peers = matching_peers
    text = ", ".join(selected)
    if len(text) <= MAX_DIFFERENCES_LENGTH:
        return selected
    digest = hashlib.sha256(json.dumps(run.identity, sort_keys=True).encode()).hexdigest()
    suffix = f"..., recipe {digest[:SHORT_HASH_LENGTH]}"
    return [text[: MAX_DIFFERENCES_LENGTH - len(suffix)] + suffix]


def _describe_differences(run: Run, peers: list[Run]) -> dict[str, str]:
    """Name each setting that distinguishes `run`: by its value, or by its hash if the value is ambiguous."""
    recipe = run.results.recipe
    differences = {}
    for key, value in run.identity.items():
        different_runs = [other for other in peers if other.identity.get(key) != value]
        is_ambiguous = any(other.results.recipe.get(key) == recipe.get(key) for other in different_runs)
        if key in run.results.hashes and is_ambiguous:
            differences[key] = f"{key}=sha256:{value[:SHORT_HASH_LENGTH]}"
        elif different_runs:
            differences[key] = f"{key}={recipe[key]}"
    return differences
