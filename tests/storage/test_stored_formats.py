"""What users stored must open in every later release. Never rebuild a fixture: add one for a new format."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch

import painting2photo
from painting2photo.evaluation.linear_probe import load_probe
from painting2photo.io.reader import read_image
from painting2photo.storage.survey_database import SurveyDatabase


@pytest.fixture(
    autouse=True, params=sorted(Path(__file__).parents[1].glob("fixtures/format-*.zip")), ids=lambda p: p.stem
)
def extract_fixture(request, tmp_path):
    zipfile.ZipFile(request.param).extractall(tmp_path)


@pytest.mark.parametrize("model", ["run/model", "unet", "dualgan"])
def test_stored_model_output_matches(tmp_path, model):
    result = painting2photo.load(tmp_path / f"{model}.safetensors")(read_image(tmp_path / "data/testA/0.png"))
    assert np.abs(np.asarray(result, int) - read_image(tmp_path / f"{model}.png")).max() <= 1


def test_model_format_2_with_8_bits_and_dapple_output_matches(tmp_path):
    directory = Path(__file__).parents[1] / "fixtures"
    result = painting2photo.load(directory / "model-2.safetensors")(read_image(tmp_path / "data/testA/0.png"))
    assert np.abs(np.asarray(result, int) - read_image(directory / "model-2.png")).max() <= 1


def test_stored_run_resumes_with_the_same_losses(run_command, tmp_path):
    run_command("train", "resume=run", "trainer.max_steps=3")
    losses = json.loads((tmp_path / "run/results.json").read_text())["losses"]
    assert losses == pytest.approx(json.loads((tmp_path / "next-losses.json").read_text()), rel=0.01)


def test_stored_results_and_survey_answers_are_reported(run_command, tmp_path):
    run_command("report", "input=[scored,study]", "logger=none")
    tables = (tmp_path / "report/tables.md").read_text()
    assert "Table 3" in tables and "Table 4" in tables
    assert "| real | 100.0 | 1 | 1 |" in tables and "| a | 0.0 | 1 | 1 |" in tables
    with SurveyDatabase(tmp_path / "study/study.sqlite") as database:
        assert [
            (participant.token, participant.answered) for participant in database.read_participants()
        ] == [("token", 2)]
        assert database.read_png(1).startswith(b"\x89PNG")


def test_probe_format_1_predictions_match(tmp_path):
    probe = load_probe(tmp_path / "judge.safetensors")
    assert [probe.classes[index] for index in probe.classify(torch.eye(2))] == ["lotus", "peony"]
