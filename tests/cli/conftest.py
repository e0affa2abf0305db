from pathlib import Path

import pytest

from painting2photo import extensions


@pytest.fixture(autouse=True)
def project_directory(tmp_path, monkeypatch):
    """An empty working directory on the import path, with no module trusted yet."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(extensions, "_trusted_modules", [])
    return tmp_path


@pytest.fixture
def write_experiment():
    def write_experiment(name, text):
        Path("experiments").mkdir(exist_ok=True)
        Path("experiments", f"{name}.yaml").write_text(text)

    return write_experiment
