"""Studies in a report."""

import csv

import pytest

from painting2photo.config.survey_design import SurveyDesign
from painting2photo.storage.survey_database import (
    NO_ANSWER,
    Answer,
    Participant,
    Stimulus,
    SurveyDatabase,
    create_survey_database,
)


def write_study(directory, responses, protocol="rating", method="paper", practice=0):
    """`responses` has each participant's (answer, exposure_ms) pairs, of a plan of four trials."""
    design = SurveyDesign(protocol, dict.fromkeys(["real", method], ""), 1, practice)
    create_survey_database(directory / "study.sqlite", design, [(Stimulus(1, method, "1.png"), b"")])
    with SurveyDatabase(directory / "study.sqlite") as database:
        for participant_id, pairs in enumerate(responses, 1):
            answers = [Answer(participant_id, trial, 1, *pair, 5) for trial, pair in enumerate(pairs)]
            database.save_records([Participant(participant_id, str(participant_id), [1] * 4), *answers])


def read_answers_csv(tmp_path, name="answers.csv"):
    return list(csv.DictReader((tmp_path / "report" / name).read_text("utf-8-sig").splitlines()))


def test_unfinished_participants_are_marked_and_not_counted(run_command, tmp_path):
    write_study(tmp_path / "study", [[(4, 2000)] * 4, [(4, 300)] * 4, [(1, 2000)], []])
    assert "study: 4 started, 2 finished" in run_command("report", "input=study").out
    tables = (tmp_path / "report/tables.md").read_text()
    assert "| paper | 4.00 [4.00, 4.00] | 2 | 8 | 3.07 |" in tables and "4 started, 2 finished" in tables
    assert "they are too narrow" in tables
    marks = [(row["finished"], row["counted"], row["exclusion"]) for row in read_answers_csv(tmp_path)]
    assert marks == [("1", "1", "")] * 8 + [("0", "0", "unfinished")]


def test_mistimed_and_interrupted_trials_are_marked_and_not_counted(run_command, tmp_path):
    responses = [[(0, 1000), (1, 1016), (0, 1300), (NO_ANSWER, None)]]
    write_study(tmp_path / "study", responses, "real_or_fake", "=1+1", practice=1)
    run_command("report", "input=study")
    assert "| =1+1 | 100.0 | 1 | 1 |" in (tmp_path / "report/tables.md").read_text()
    rows = read_answers_csv(tmp_path)
    expected = [("0", "practice"), ("1", ""), ("0", "exposure"), ("", "interrupted")]
    assert [(row["answer"], row["exclusion"]) for row in rows] == expected
    assert rows[0]["source"] == "'=1+1"


@pytest.mark.parametrize("kept_bytes", [0, 50, 8192])
def test_names_are_unique_and_damaged_study_is_left_out(run_command, tmp_path, kept_bytes):
    for name in "bird/study", "flower/study", "damaged":
        write_study(tmp_path / "studies" / name, [[(3, 1)]])
    run_command("report", "input=studies")
    path = tmp_path / "studies/damaged/study.sqlite"
    path.write_bytes(path.read_bytes()[:kept_bytes])
    for _ in range(2):
        assert "damaged/study.sqlite is damaged" in run_command("report", "input=studies", code=1).out
    assert [row["study"] for row in read_answers_csv(tmp_path)] == ["bird/study", "flower/study"]
    assert len(read_answers_csv(tmp_path, "answers.backup.csv")) == 3


def test_replaced_report_drops_only_its_own_answers_file(run_command, trained_run_directory, tmp_path):
    write_study(tmp_path / "study", [])
    path = tmp_path / "report/answers.csv"
    run_command("report", "input=study")
    assert path.exists()
    run_command("report", f"input={trained_run_directory}")
    assert not path.exists()
    path.write_text("my own")
    run_command("report", f"input={trained_run_directory}")
    assert path.read_text() == "my own"


def test_tables_and_charts_are_legible_on_phone(run_command, trained_run_directory, page, tmp_path):
    write_study(tmp_path / "study", [[(1, 1000)] * 4] * 2, "real_or_fake", "<script>")
    write_study(tmp_path / "other", [[(1, 1000)] * 4] * 2, "real_or_fake", "dstn")
    run_command("report", f"input=[study,other,{trained_run_directory}]")
    page.set_viewport_size({"width": 360, "height": 640})
    page.goto((tmp_path / "report/index.html").as_uri())
    assert page.get_by_role("cell", name="<script>").is_visible()
    right_edges = page.locator("td").evaluate_all("cells => cells.map(x => x.getBoundingClientRect().right)")
    assert max(right_edges) <= 360 and page.evaluate("document.documentElement.scrollWidth") <= 360
    scales = page.locator(".panels img").evaluate_all("images => images.map(x => x.width / x.naturalWidth)")
    assert min(scales) > 0.6
