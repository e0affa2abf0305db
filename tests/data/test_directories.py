"""Data sets of several directories, with weights and genres."""

import json
import shutil
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from painting2photo.data.datamodule import UnpairedDataModule
from painting2photo.data.image_cache import ImageCache
from painting2photo.data.sampler import RandomCropSampler
from painting2photo.io.discovery import find_images


@given(st.lists(st.floats(0.1, 10), min_size=6, max_size=6), st.integers(0, 1000))
def test_each_epoch_samples_images_in_proportion_to_their_weights(dataset, weights, epoch):
    sampler = RandomCropSampler(ImageCache(find_images(dataset / "trainB"), 12), 8, 0, 0, weights=weights)
    counts = Counter(sampler.sample_crop(6 * epoch + offset)[0] for offset in range(6))
    for index, weight in enumerate(weights):
        assert abs(counts[index] - 6 * weight / sum(weights)) <= 1


def test_further_directory_trains_with_its_genre_and_is_checked_on_resume(
    run_command, assert_command_fails, tiny_overrides, dataset, tmp_path, monkeypatch
):
    genres = []

    def record_genres(self, index, load_batch=UnpairedDataModule.load_batch):
        batch = load_batch(self, index)
        genres.extend(self.genre_names[genre] for genre in batch.photos.genres)
        return batch

    monkeypatch.setattr(UnpairedDataModule, "load_batch", record_genres)
    shutil.copytree(dataset / "testA", tmp_path / "plants")
    entry = "+dataset.photos.plants={directory:plants,weight:1000,genre:flower}"
    output = run_command("train", *tiny_overrides, entry, "output=run").out
    assert "Photos: 11 to train on, 4 kept" in output and set(genres) == {"flower"}
    assert (
        json.loads((tmp_path / "run/results.json").read_text())["recipe"]["dataset.photos.plants.weight"]
        == 1000
    )
    (tmp_path / "plants/0.png").unlink()
    assert "photos.plants/0.png" in assert_command_fails("train", "resume=run", "trainer.max_steps=3")


@pytest.mark.parametrize(
    "entry, expected_message",
    [
        ("directory:absent", "is not a directory"),
        ("directory:{}/testB", "overlaps"),
        ("directory:.,weight:-1", "weight"),
    ],
)
def test_invalid_directory_entry_is_refused(
    assert_command_fails, tiny_overrides, dataset, entry, expected_message
):
    override = f"+dataset.photos.extra={{{entry.format(dataset)}}}"
    assert expected_message in assert_command_fails("train", *tiny_overrides, override)
