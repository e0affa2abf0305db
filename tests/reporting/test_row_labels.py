"""The labels of runs that share a name."""

from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from painting2photo.reporting.runs import Run, group_runs
from painting2photo.storage.results import RunResults

KEYS = [f"model.setting_{index}" for index in range(20)]
EVALUATION_RECIPE = {"model_file": "outputs/mine", "input": None, "scale": None, "strength": 1.0}


def list_labels(*recipes_and_seeds):
    runs = [
        Run(Path(str(index)), RunResults(name="mine", dataset="a", recipe=recipe, finished=True, seed=seed))
        for index, (recipe, seed) in enumerate(recipes_and_seeds)
    ]
    return [method.label for method in group_runs(runs)["a"]]


def test_run_and_its_evaluation_differ_by_one_word():
    labels = list_labels((dict.fromkeys(KEYS, 1), 0), (EVALUATION_RECIPE, None))
    assert labels == ["mine", "mine (evaluation)"]


def test_many_differences_are_reduced_to_a_sufficient_one():
    labels = list_labels((dict.fromkeys(KEYS, 1), 0), (dict.fromkeys(KEYS, 2), 0))
    assert labels == ["mine (model.setting_0=1)", "mine (model.setting_0=2)"]


RECIPES = st.dictionaries(st.sampled_from(KEYS), st.sampled_from([0, 1, "x" * 99 + "a", "x" * 99 + "b"]))


@given(st.lists(st.tuples(RECIPES, st.sampled_from([0, None])), min_size=2, max_size=8))
def test_labels_are_short_and_distinct(recipes_and_seeds):
    labels = list_labels(*recipes_and_seeds)
    assert len(set(labels)) == len(recipes_and_seeds)
    assert max(map(len, labels)) <= 90
