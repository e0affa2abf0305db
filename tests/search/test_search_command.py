"""The search command and fit_probe task=medium, on a tiny DINOv2 with random weights."""

import csv
import os
import shutil
from pathlib import Path

import pytest
from PIL import Image

from painting2photo.features.token_probe import TokenProbe
from painting2photo.io.reader import read_image


@pytest.fixture
def arguments(scans, network_files, tmp_path):
    shutil.copy(scans / "1.png", tmp_path / "photo.png")
    settings = {"input": "scans", "query": "photo.png", "view": "raw", "index_directory": ".index"}
    return ["search", *(f"{key}={value}" for key, value in (settings | network_files).items())]


def read_rows(path="matches/photo.csv"):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_table_and_grid_follow_the_collection(run_command, arguments, scans):
    assert "newly indexed: 3" in run_command(*arguments, "count=2").out
    first, second = read_rows()
    assert list(first.values()) == ["1", "1.0", "1.png", "", "0", "0", "60", "48"]
    assert second["rank"] == "2" and float(second["score"]) < 1
    assert read_image(Path("matches/photo.jpg")).size == (3 * 236, 258)

    (scans / "1.png").unlink()
    assert "newly indexed: 0" in run_command(*arguments, "count=2").out
    assert read_rows()[0]["file"] == second["file"]


def test_file_names_stay_text(run_command, arguments, scans):
    names = ["=1+1.png", '牡丹, "a".png', os.fsdecode(b"\xff.png")]
    for index, name in enumerate(names):
        (scans / f"{index}.png").rename(scans / name)
    run_command(*arguments)
    assert {row["file"] for row in read_rows()} == {"'=1+1.png", '牡丹, "a".png', r"\xff.png"}


def test_each_page_is_a_match_and_a_query(run_command, arguments, scans):
    first, second = (read_image(scans / name) for name in ("0.png", "1.png"))
    first.save(scans / "album.tif", save_all=True, append_images=[second])
    (scans / "1.png").unlink()
    run_command(*arguments)
    assert [read_rows()[0][key] for key in ("file", "page", "score")] == ["album.tif", "2", "1.0"]
    run_command(*arguments, "query=scans/album.tif")
    pages = [(row["file"], row["page"]) for row in read_rows("matches/album.page001.csv")]
    assert pages[0] == ("0.png", "") and sorted(pages[1:]) == [("2.png", ""), ("album.tif", "2")]


def test_damaged_scan_is_named_and_the_rest_are_ranked(run_command, arguments, scans):
    (scans / "0.png").write_bytes((scans / "0.png").read_bytes()[:200])
    assert "0.png" in run_command(*arguments, code=1).err
    assert [row["file"] for row in read_rows()] == ["1.png", "2.png"]


def test_results_inside_the_collection_are_not_indexed(run_command, arguments):
    for _ in range(2):
        run_command(*arguments, "output=scans/matches")
    assert len(read_rows("scans/matches/photo.csv")) == 3


def test_other_results_and_edited_tables_need_overwrite(run_command, assert_command_fails, arguments):
    run_command(*arguments)
    assert "another model, setting or command" in assert_command_fails(*arguments, "count=1")
    Path("matches/photo.csv").write_text("my notes")
    assert "photo.csv was edited" in assert_command_fails(*arguments)
    assert Path("matches/photo.csv").read_text() == "my notes"
    run_command(*arguments, "count=1", "overwrite=true")
    assert len(read_rows()) == 1


def test_overwrite_never_replaces_a_scan(assert_command_fails, arguments, scans):
    (scans / "song").mkdir()
    Image.new("RGB", (9, 9)).save(scans / "song/photo.jpg")
    assert "is an input" in assert_command_fails(*arguments, "output=scans/song", "overwrite=true")
    assert read_image(scans / "song/photo.jpg").size == (9, 9)


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("query=absent.jpg", "query absent.jpg does not exist"),
        ("query=empty.jpg", "empty.jpg"),
        ("input=photo.png", "name a directory"),
        ("input=empty", "no images in empty"),
        ("output=scans", "choose another output directory"),
        ("count=0", "count=0"),
        ("view=all", "view=all"),
        ("query_type=sketch", "query_type=sketch"),
        ("model=absent", "no model at absent"),
    ],
)
def test_invalid_setting_fails_before_indexing(assert_command_fails, arguments, override, message):
    Path("empty.jpg").touch()
    Path("empty").mkdir()
    assert message in assert_command_fails(*arguments, override)
    assert not Path(".index").exists()


def test_fitted_medium_probe_selects_the_query_type(run_command, arguments, network_files, dataset):
    run_command("fit_probe", "task=medium", f"input={dataset}", f"backbone={network_files['backbone']}")
    assert TokenProbe.load("medium", Path("medium.safetensors")).metadata == {"image_count": 11}
    options = [*arguments, "view=translated", "model=flower", "medium_probe=medium.safetensors"]
    for directory, expected_type in ("trainA", "painting"), ("trainB", "photo"):
        tables = {}
        for query_type in "auto", "painting", "photo":
            query = dataset / directory / "0.png"
            run_command(*options, f"query={query}", f"query_type={query_type}", "overwrite=true")
            tables[query_type] = read_rows("matches/0.csv")
        assert tables["auto"] == tables[expected_type] and tables["painting"] != tables["photo"]
