"""What study.sqlite holds, and its migration."""

import json
import shutil
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import httpx
import pytest
from PIL import Image

from painting2photo.config.survey_design import SurveyDesign
from painting2photo.errors import UserError
from painting2photo.storage.survey_database import Answer, Participant, SurveyDatabase
from painting2photo.web.survey.stimuli import create_study

OVERRIDES = "real=花 [1]", "+methods.a=花 [1]/lr=1, b", "trials=1", "practice=0"


@pytest.fixture
def sources(tmp_path):
    directories = {"real": tmp_path / "花 [1]", "a": tmp_path / "花 [1]/lr=1, b"}
    for directory in directories.values():
        directory.mkdir()
        Image.new("RGB", (8, 8)).save(directory / "1.png")
    return {name: str(directory) for name, directory in directories.items()}


@pytest.fixture
def format_1_path(tmp_path):
    with zipfile.ZipFile(Path(__file__).parents[1] / "fixtures/format-1.zip") as archive:
        return Path(archive.extract("study/study.sqlite", tmp_path))


def update_design(path, **fields):
    with closing(sqlite3.connect(path)) as connection, connection:
        design = json.loads(connection.execute("SELECT design FROM study").fetchone()[0])
        connection.execute("UPDATE study SET design = ?", (json.dumps(design | fields),))


def contains_path(directory, path):
    return any(str(path).encode() in file.read_bytes() for file in directory.iterdir())


def read_contents(path):
    with SurveyDatabase(path) as database:
        participants = database.read_participants()
        return database.id, database.design, database.read_answers(), participants, database.read_png(1)


def start_and_kill_server(start_server):
    """Return the id of the study that was served."""
    process, url = start_server("survey", *OVERRIDES)
    study_id = httpx.get(f"{url}/api/study", trust_env=False).json()["id"]
    process.kill()
    process.wait()
    return study_id


def test_study_holds_no_path_and_restarts_with_same_command(start_server, sources, tmp_path):
    assert start_and_kill_server(start_server) == start_and_kill_server(start_server)
    assert not contains_path(tmp_path / "study", tmp_path)


def test_format_1_migration_removes_only_paths(start_server, sources, format_1_path, tmp_path):
    update_design(format_1_path, sources=sources)
    expected = read_contents(format_1_path)
    assert contains_path(format_1_path.parent, tmp_path)
    assert start_and_kill_server(start_server) == start_and_kill_server(start_server) == expected[0]
    assert not contains_path(format_1_path.parent, tmp_path)
    assert read_contents(format_1_path) == expected


def test_stored_study_with_too_few_scenes_continues(start_server, format_1_path):
    update_design(format_1_path, practice=1)
    process, url = start_server("survey")
    assert "need 2 different scenes in real, found 1" in process.stdout.readline()
    assert httpx.post(f"{url}/api/participants", trust_env=False).json()["total"] == 3
    assert read_contents(format_1_path)[3][0].plan == [1, 2]


def test_write_ahead_log_of_killed_format_1_server_is_merged(format_1_path, tmp_path):
    with closing(sqlite3.connect(format_1_path)) as connection:
        connection.executescript("PRAGMA journal_mode = WAL; INSERT INTO participants VALUES (2, 't', '[2]')")
        shutil.copytree(format_1_path.parent, tmp_path / "killed")
    with SurveyDatabase(tmp_path / "killed/study.sqlite") as database:
        database.enable_writes()
        database.save_records([Answer(2, 0, 2, 1, 1000, 5)])
        shutil.copy(database.path, tmp_path / "copy.sqlite")
    assert [participant.answered for participant in read_contents(tmp_path / "copy.sqlite")[3]] == [2, 1]


def test_copy_that_overlaps_commits_holds_earlier_answers(sources, tmp_path):
    path = tmp_path / "study.sqlite"
    create_study(path, SurveyDesign("real_or_fake", sources, 1, 0))
    split_offset = path.stat().st_size

    def create_answers(trials):
        return [Answer(participant, trial, 1, 1, 999.9, 5.5) for trial in trials for participant in range(20)]

    with SurveyDatabase(path) as database:
        database.enable_writes()
        database.save_records([*(Participant(x, str(x), [1]) for x in range(20)), *create_answers(range(50))])
        expected = database.read_answers()
        head = path.read_bytes()[:split_offset]
        database.save_records(create_answers(range(50, 100)))
        (tmp_path / "copy.sqlite").write_bytes(head + path.read_bytes()[split_offset:])
    assert [row for row in read_contents(tmp_path / "copy.sqlite")[2] if row["trial"] < 50] == expected


def test_nested_source_is_excluded_from_outer_source(sources, tmp_path):
    create_study(tmp_path / "study.sqlite", SurveyDesign("real_or_fake", sources, 1, 0))
    with SurveyDatabase(tmp_path / "study.sqlite") as database:
        assert database.read_stimuli() == [(1, "real", "1.png"), (2, "a", "1.png")]


def test_multi_page_file_is_rejected(sources, tmp_path):
    page = Image.new("RGB", (8, 8))
    page.save(Path(sources["a"], "album.tif"), save_all=True, append_images=[page])
    with pytest.raises(UserError, match=r"album.tif has 2 pages"):
        create_study(tmp_path / "study.sqlite", SurveyDesign("real_or_fake", sources, 1, 0))
    assert not (tmp_path / "study.sqlite").exists()
