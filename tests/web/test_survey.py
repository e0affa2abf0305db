"""The survey command and its HTTP interface."""

import asyncio
import io
import shutil
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from PIL import Image

from benchmarks.crowd import simulate_crowd
from painting2photo.storage.survey_database import SurveyDatabase

ANSWER = {"answer": 1, "exposure_ms": 1000, "response_ms": 5}
PNG_HEADER_BYTES = 41


@pytest.fixture
def overrides(tmp_path):
    """Sources of three images each that differ in format, size and metadata. The methods share no scene."""
    for source, suffix, size in (
        ("real", "jpg", (400, 300)),
        ("a", "png", (256, 256)),
        ("b", "webp", (90, 500)),
    ):
        (tmp_path / source).mkdir()
        for index in range(3):
            exif = Image.Exif()
            exif[305] = f"made-by-{source}"
            image = Image.merge("RGB", [Image.effect_noise(size, sigma) for sigma in (10, 40, 90)])
            image.save(tmp_path / source / f"{source}{index}.{suffix}", exif=exif)
    return ["real=real", "+methods.<script>=a", "+methods.=1+1=b", "trials=3", "practice=0"]


@pytest.fixture
def run_survey(run_command, monkeypatch):
    """Run the command up to the point at which it would serve."""
    monkeypatch.setattr("painting2photo.web.survey.pipeline.run_server", lambda *_: None)
    return lambda *arguments: run_command("survey", *arguments)


def read_answers(path):
    with SurveyDatabase(path) as database:
        return database.read_answers()


def test_responses_are_blind_and_limited_to_own_trials(start_server, overrides, tmp_path):
    process, url = start_server("survey", *overrides)
    with httpx.Client(base_url=url, trust_env=False) as client:
        client.post("/api/participants")
        base = f"/api/participants/{client.post('/api/participants').json()['token']}"
        signatures = set()
        for trial in range(9):
            assert client.get(f"{base}/images/{trial + 2}").status_code == 404
            assert client.put(f"{base}/answers/{trial + 1}", json=ANSWER).status_code == 422
            response = client.get(f"{base}/images/{trial}")
            assert response.is_success and b"made-by" not in response.content
            headers = tuple(item for item in response.headers.items() if item[0] != "date")
            signatures.add((headers, len(response.content), response.content[:PNG_HEADER_BYTES]))
            assert client.put(f"{base}/answers/{trial}", json=ANSWER | {"answer": -1}).status_code == 422
            for answer in 1, 0:
                response = client.put(f"{base}/answers/{trial}", json=ANSWER | {"answer": answer})
                assert response.json()["trial"] == trial + 1
            assert client.put(f"{base}/interruptions/{trial}").json()["trial"] == trial + 1
        assert len(signatures) == 1
        assert "script" not in client.get("/api/study").text
        for path in (
            "/study.sqlite",
            "/study/study.sqlite",
            "/%2e%2e/server.py",
            "/docs",
            "/api/participants/1",
        ):
            assert client.get(path).status_code == 404

    shutil.copy(tmp_path / "study/study.sqlite", tmp_path / "running.sqlite")
    process.kill()
    assert process.stdout.readlines()[-1] == "Participants: 2 started, 1 finished\n"
    shutil.copy(tmp_path / "study/study.sqlite", tmp_path / "killed.sqlite")
    for name in "running.sqlite", "killed.sqlite":
        assert [row["answer"] for row in read_answers(tmp_path / name)] == [1] * 9


def test_stimulus_pixels_match_source(run_survey, overrides, tmp_path):
    run_survey(*overrides)
    with SurveyDatabase(tmp_path / "study/study.sqlite") as database:
        stimulus = next(each for each in database.read_stimuli() if each.name == "a0.png")
        stored = Image.open(io.BytesIO(database.read_png(stimulus.id)))
    assert stored.tobytes() == Image.open(tmp_path / "a/a0.png").tobytes()


def test_crowd_answers_survive_server_kill(tmp_path):
    crowd = simulate_crowd(tmp_path, participant_count=100, trials=5, pause_seconds=0.01)
    with ThreadPoolExecutor(1) as executor:  # Playwright's event loop may be running on this thread.
        result = executor.submit(asyncio.run, crowd).result()
    assert len(result.sent) == 1500 and result.stored == result.sent


def test_too_few_scenes_error_gives_required_count(assert_command_fails, run_survey, overrides, tmp_path):
    sources = "real=real", "+methods.x=a", "+methods.y=a"
    message = assert_command_fails("survey", *sources, "trials=2", "practice=0")
    assert "need 4 different scenes in methods.x and methods.y, found 3" in message
    assert message.endswith("set trials=1") and not (tmp_path / "study/study.sqlite").exists()
    message = assert_command_fails("survey", *sources)
    assert "need 52 different scenes in real, found 3; and 102 different scenes in methods.x" in message
    run_survey(*sources, "trials=1", "practice=0")


def test_restart_rejects_each_changed_setting(assert_command_fails, run_survey, overrides):
    run_survey(*overrides)
    for arguments in overrides, [], ["trials=3"], ["real=real"], overrides[:3]:
        run_survey(*arguments)
    for override, expected in {
        "trials=2": "trials=3, not trials=2",
        "practice=4": "practice=0, not practice=4",
        "protocol=rating": "protocol=real_or_fake, not protocol=rating",
        "real=a": "not created with real=",
        "+methods.c=a": "methods are <script>, =1+1, not c",
    }.items():
        assert expected in assert_command_fails("survey", override)


def test_methods_in_yaml_match_command_line(run_survey, overrides, tmp_path):
    (tmp_path / "conf/study").mkdir(parents=True)
    (tmp_path / "conf/study/mine.yaml").write_text("# @package _global_\nmethods: {<script>: a, =1+1: b}\n")
    run_survey("--config-dir=conf", "+study=mine", "real=real", "trials=3", "practice=0")
    run_survey(*overrides)


def test_invalid_input_gets_one_line(assert_command_fails, start_server, overrides):
    assert "real=DIRECTORY" in assert_command_fails("survey", overrides[1])
    assert "+methods.NAME=DIRECTORY" in assert_command_fails("survey")
    assert "not a host name" in assert_command_fails("survey", *overrides, "public_host=a b")
    _, url = start_server("survey", *overrides)
    assert "in use" in assert_command_fails("survey")
    port = url.rpartition(":")[2]
    assert "cannot listen" in assert_command_fails("survey", *overrides, "output=other", f"port={port}")
