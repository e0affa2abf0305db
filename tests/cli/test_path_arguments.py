from dataclasses import dataclass, field
from pathlib import Path

import pytest
from hydra.core.override_parser.overrides_parser import OverridesParser

from painting2photo.cli.overrides import quote_text_overrides
from painting2photo.config.validation import validate_config

NAMES = [
    *["花鸟 画", "a b", "a,b", "a, b", "[draft]", "scan [1]", "copy (2)", "lr=0.1", "~backup", "a~1", "2024"],
    *["007", "1e3", "true", "it's", '"quoted"', "{a}", "${a} b", "a\\", "#1;&", "é"],
]


@dataclass
class Config:
    path: Path | None = None
    paths: list[Path] = field(default_factory=list)
    model: str = ""


@pytest.fixture(autouse=True)
def home_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "家, home"))


def parse_values(argument, *flags):
    """Return the value of the setting in each job."""
    override = OverridesParser.create().parse_override(quote_text_overrides([argument, *flags], Config)[0])
    key, parser = override.key_or_group, OverridesParser.create()
    if override.is_sweep_override():
        overrides = [parser.parse_override(f"{key}={text}") for text in override.sweep_string_iterator()]
    else:
        overrides = [override]
    return [getattr(validate_config(Config, {key: override.value()}), key) for override in overrides]


@pytest.mark.parametrize("name", NAMES)
def test_existing_path_arrives_unchanged(name):
    path, other = Path(name), Path("其他")
    path.mkdir()
    other.mkdir()
    assert parse_values(f"path={name}") == [path]
    assert parse_values(f"model={name}") == [name]
    assert parse_values(f"paths={name}") == [[path]]
    for argument in f"paths=[{name},其他]", f"paths=[{name}, 其他]", f"paths={name},其他":
        assert parse_values(argument) == [[path, other]]
    assert parse_values(f"path={name},其他", "-m") == [path, other]
    assert parse_values(f"paths=[{name}],[其他]", "-m") == [[path], [other]]


def test_tilde_is_the_home_directory():
    home = Path.home()
    assert parse_values("path=~") == [home]
    assert parse_values("path='~/a b'") == [home / "a b"]
    assert parse_values("paths=~/a") == [[home / "a"]]
    assert parse_values("paths=[~/a,'~/b,c']") == [[home / "a", home / "b,c"]]
    assert parse_values("path=~/a,~/b", "-m") == [home / "a", home / "b"]


def test_hydra_syntax_keeps_its_meaning():
    assert parse_values("path=null") == [None]
    assert parse_values("paths=[]") == [[]]
    assert parse_values("paths=['a,b',\"c d\"]") == [[Path("a,b"), Path("c d")]]
    assert parse_values("path=new, 新 [1]") == [Path("new, 新 [1]")]
    for argument in "path=data/a,b", "model=16,32", "model=choice(a,b)", "paths=[a/b.x,c]", "path='a b',c":
        assert quote_text_overrides([argument, "-m"], Config) == [argument, "-m"]


@pytest.mark.parametrize("template", ["{}", "[{}]"])
def test_judges_setting_takes_a_path_with_special_characters(
    run_command, labeled_dataset, tiny_evaluator_overrides, template
):
    probe_path = "花 [1]/a=1, b.safetensors"
    overrides = [f"dataset.root={labeled_dataset}", *tiny_evaluator_overrides]
    run_command("finetune", "backbone=resnet50", f"output={probe_path}", *overrides)
    overrides += ["evaluator.quality=false", "evaluator.nearest=null", "evaluator.classifiers=[]"]
    overrides += ["evaluator.segmenters=[]", f"evaluator.judges={template.format(probe_path)}", "logger=csv"]
    assert "resnet50/accuracy" in run_command("evaluate", f"input={labeled_dataset}/testA", *overrides).out
