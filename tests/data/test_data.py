import shutil

import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from painting2photo.data import image_cache
from painting2photo.data.image_cache import ImageCache
from painting2photo.data.sampler import RandomCropSampler
from painting2photo.data.splits import find_splits
from painting2photo.io.discovery import find_images


def test_hash_split_is_stable_when_files_are_added(tmp_path):
    def create_split(count):
        for domain in "paintings", "Photos":
            (tmp_path / domain).mkdir(exist_ok=True)
            for index in range(count):
                (tmp_path / domain / f"{index}.jpg").touch()
        return find_splits(tmp_path)[0]

    before, after = create_split(100), create_split(300)
    assert set(before.test) < set(after.test) and set(before.train) < set(after.train)
    assert not set(after.test) & set(after.train)
    assert 15 < len(after.test) < 45


def test_holdout_is_a_subset_of_the_training_files(dataset):
    paintings, _ = find_splits(dataset, holdout=0.5)
    assert paintings.test and sorted(paintings.train + paintings.test) == find_images(dataset / "trainA")


def test_cache_is_reused_until_a_file_changes(dataset, tmp_path, monkeypatch):
    paths = find_images(shutil.copytree(dataset / "trainA", tmp_path / "a"))
    first = ImageCache(paths, 20)
    assert first[0].shape == (20, 24, 3) and first[4].shape == (20, 32, 3)
    with monkeypatch.context() as patch:
        patch.delattr(image_cache, "read_image")
        assert torch.equal(ImageCache(paths, 20).data, first.data)
    Image.new("RGB", (1, 1), "red").save(paths[0])
    assert ImageCache(paths, 20)[0].flatten(0, 1).unique(dim=0).tolist() == [[255, 0, 0]]


@given(st.integers(0, 2**32 - 1), st.integers(0, 10**6))
def test_epoch_samples_one_exact_crop_of_each_image(dataset, seed, epoch):
    cache = ImageCache(find_images(dataset / "trainB"), 12)
    crops = [RandomCropSampler(cache, 8, seed, 0).sample_crop(epoch * 6 + offset) for offset in range(6)]
    assert sorted(index for index, _ in crops) == list(range(6))
    for index, crop in crops:
        windows = cache[index].unfold(0, 8, 1).unfold(1, 8, 1).permute(0, 1, 3, 4, 2).flatten(0, 1)
        assert any((windows == candidate).flatten(1).all(1).any() for candidate in (crop, crop.flip(1)))
