"""Reading results.json of earlier, current and later formats."""

import json

import pytest

from painting2photo.errors import UserError
from painting2photo.storage.results import MetricSpec, RunResults

REQUIRED_FIELDS = {"name": "DSTN", "dataset": "bird", "recipe": {}, "finished": True}


def test_results_round_trip_without_gaining_a_published_row(tmp_path):
    results = RunResults(**REQUIRED_FIELDS, seed=0, metric_specs={"kid": MetricSpec("KID", ".1f", "min")})
    results.save(tmp_path / "results.json")
    assert RunResults.load(tmp_path / "results.json") == results


@pytest.mark.parametrize("name, expected_row", [("DSTN", "DSTN"), ("fast", None)])
def test_earlier_results_take_the_published_row_from_the_name(tmp_path, name, expected_row):
    (tmp_path / "results.json").write_text(json.dumps({"format": 1, **REQUIRED_FIELDS, "name": name}))
    assert RunResults.load(tmp_path / "results.json").published_row == expected_row


@pytest.mark.parametrize(
    "text, expected",
    [("{", "damaged"), ("[]", "damaged"), ('{"format": 1}', "damaged"), ('{"format": 99}', "newer release")],
)
def test_unreadable_results_raise_a_user_error(tmp_path, text, expected):
    (tmp_path / "results.json").write_text(text)
    with pytest.raises(UserError, match=expected):
        RunResults.load(tmp_path / "results.json")
