"""PaintingSearch: ranking, regions, pages, and incremental updates of the index."""

import io
import os
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from painting2photo.analysis.search.encoder import MAX_SEGMENT_COUNT, split_into_segments
from painting2photo.analysis.search.engine import PaintingSearch
from painting2photo.config.search import SearchSettings
from painting2photo.data.builtin import draw_scene
from painting2photo.inference.catalog import list_pretrained_models
from painting2photo.io.reader import read_image

EXACT_SCORE = pytest.approx(1, abs=1e-5)


@pytest.fixture
def create_search(scans, network_files, tmp_path):
    def create_search(directory=scans, **overrides):
        settings = {"view": "raw", "index_directory": tmp_path / "index"} | network_files | overrides
        return PaintingSearch(directory, SearchSettings(**settings))

    return create_search


def get_scores(search, query, **options):
    return {match.path.name: match.score for match in search.find_matches(query, **options)}


def count_rows(search, table):
    with closing(sqlite3.connect(search.index_path)) as connection:
        return connection.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


def test_identical_image_ranks_first(create_search, scans):
    first, second = create_search().find_matches(read_image(scans / "1.png"), 2)
    assert (first.path, first.page, first.rect, first.score) == (
        scans / "1.png",
        None,
        (0, 0, 60, 48),
        EXACT_SCORE,
    )
    assert second.score < 0.999
    assert Image.open(io.BytesIO(first.thumbnail)).size == (224, 179)


def test_query_file_is_excluded_but_its_copy_is_not(create_search, scans):
    shutil.copy(scans / "1.png", scans / "copy.png")
    names = list(get_scores(create_search(), scans / "1.png"))
    assert names[0] == "copy.png" and sorted(names[1:]) == ["0.png", "2.png"]


def test_both_views_concatenate_raw_and_translated(create_search, scans):
    image = read_image(scans / "0.png")
    raw, translated, both = (
        create_search(view=view, model="flower").encoder.encode_painting(image)[0].vector
        for view in ("raw", "translated", "both")
    )
    assert raw @ translated < 0.999
    assert both == pytest.approx(np.concatenate([raw, translated]) / 2**0.5, abs=1e-6)


def test_painting_query_is_translated_and_a_photo_is_not(create_search, scans):
    search, query = create_search(view="translated", model="bird"), read_image(scans / "0.png")
    assert get_scores(search, query)["0.png"] == EXACT_SCORE
    assert get_scores(search, query, query_type="photo")["0.png"] < 0.999


def test_mount_is_excluded_from_the_vector(create_search, scans):
    painting = draw_scene((5, 5), 192, 160, ink=False)
    ImageOps.expand(painting, 32, "black").save(scans / "mounted.png")
    best, *_ = create_search().find_matches(painting, query_type="photo")
    assert (best.path.name, best.rect, best.score) == ("mounted.png", (32, 32, 192, 160), EXACT_SCORE)


def test_scroll_matches_once_with_its_best_segment(create_search, scans):
    parts = [draw_scene((index, 9), 120, 40, ink=False) for index in range(3)]
    Image.fromarray(np.hstack(parts)).save(scans / "scroll.png")
    best, *others = create_search().find_matches(parts[2])
    assert (best.path.name, best.rect, best.score) == ("scroll.png", (240, 0, 120, 40), EXACT_SCORE)
    assert len(others) == 3


@given(st.integers(1, 50_000), st.integers(1, 50_000))
def test_segments_partition_the_image(width, height):
    segments = split_into_segments((width, height))
    assert sum(rect.width * rect.height for rect in segments) == width * height
    assert segments[-1].box[2:] == (width, height) and len(segments) <= MAX_SEGMENT_COUNT
    assert all(rect.width and rect.height for rect in segments)


def test_update_encodes_only_changed_content(create_search, scans):
    assert create_search().update_index() == (3, 3, [])
    search = create_search()
    assert search.update_index() == (3, 0, []) and "encoder" not in vars(search)

    (scans / "0.png").rename(scans / "renamed.png")
    (scans / "1.png").unlink()
    replacement = draw_scene((7, 7), 60, 48, ink=False)
    replacement.save(scans / "2.png")
    assert search.update_index() == (2, 1, [])
    scores = get_scores(search, replacement)
    assert list(scores) == ["2.png", "renamed.png"] and scores["2.png"] == EXACT_SCORE
    assert count_rows(search, "segments") == count_rows(search, "previews") == 2


def test_edit_with_the_same_size_and_mtime_is_detected(create_search, scans):
    path, search = scans / "flat.bmp", create_search()
    Image.new("RGB", (40, 40), "red").save(path)
    status = path.stat()
    search.update_index()
    Image.new("RGB", (40, 40), "blue").save(path)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert search.update_index().indexed_count == 1


def test_collections_share_vectors_but_not_matches(create_search, scans):
    create_search().update_index()
    sibling = shutil.copytree(scans, scans.with_name("scans2"))
    (sibling / "0.png").unlink()
    assert create_search(sibling).update_index() == (2, 0, [])
    assert {match.path.parent for match in create_search().find_matches(sibling / "1.png")} == {scans}
    assert create_search().update_index() == (3, 0, [])


def test_changed_model_file_gets_a_new_index(create_search, tmp_path):
    index_paths = set()
    for name in "flower", "bird":
        model = shutil.copy(list_pretrained_models()[name], tmp_path / "model.safetensors")
        index_paths.add(create_search(view="both", model=str(model)).index_path)
    assert len(index_paths) == 2 and create_search(view="both", model="bird").index_path in index_paths


def test_interrupted_update_resumes(create_search):
    def interrupt_update(finished_count, file_count):
        if (finished_count, file_count) == (2, 3):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        create_search().update_index(interrupt_update)
    assert create_search().update_index() == (3, 1, [])


def test_file_that_becomes_damaged_stops_matching(create_search, scans):
    search, query = create_search(), read_image(scans / "0.png")
    search.update_index()
    (scans / "0.png").write_bytes(b"")
    for _ in range(2):
        (error,) = search.update_index().errors
        assert "0.png" in error
    assert sorted(get_scores(search, query)) == ["1.png", "2.png"]


def test_concurrent_updates_store_each_page_once(create_search, scans):
    searches = [create_search(), create_search()]
    with ThreadPoolExecutor() as executor:
        first, second = executor.map(lambda search: get_scores(search, read_image(scans / "0.png")), searches)
    assert first == second and len(first) == count_rows(searches[0], "segments") == 3


def test_newer_or_damaged_index_is_refused_and_preserved(create_search):
    search = create_search()
    search.update_index()
    with closing(sqlite3.connect(search.index_path)) as connection:
        connection.execute("PRAGMA user_version = 99")
    with pytest.raises(ValueError, match="newer release"):
        search.update_index()
    assert count_rows(search, "segments") == 3
    search.index_path.write_bytes(b"not a database" * 100)
    with pytest.raises(ValueError, match="is damaged: delete it"):
        search.update_index()
