import shutil
from pathlib import Path

import pytest
from PIL import Image

from painting2photo.data.image_cache import ImageCache
from painting2photo.data.labels import find_labels, find_masks
from painting2photo.data.splits import find_photos, find_splits
from painting2photo.errors import UserError
from painting2photo.evaluation.annotations import find_annotations
from painting2photo.evaluation.external import find_translations


@pytest.fixture(autouse=True)
def change_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def create_files(names):
    paths = [Path(name) for name in names.split()]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    return paths


def match_rows(rows, names):
    Path("labels.csv").write_text("\n".join(["file,label", *rows.split()]), "utf-8")
    images = [Path(name) for name in names.split()]
    labels = find_labels(Path("labels.csv"), images)
    return [labels.get(image) for image in images]


@pytest.mark.parametrize(
    "rows, names, expected",
    [
        ("96,a 100,b 0,c", "096.jpg 100.jpg 000.jpg", ["a", "b", "c"]),
        ("96.0,a 97.jpg,b x/98,c", "096.jpg 097.jpg x/098.jpg", ["a", "b", "c"]),
        ("96,a 096,b", "096.jpg 96.jpg", ["b", "a"]),
        ("96,a", "096.jpg 96.jpg", [None, "a"]),
        ("p.jpg,a 1.5,b", "p.png 1.5.png 1.png", ["a", "b", None]),
        ("p.jpg,a p,b", "p.jpg p.png", ["a", "b"]),
        ("x/p,a p,b", "x/p.jpg y/p.jpg", ["a", "b"]),
        ("p,1.0 q,1 r,01 s,1.10 p,1", "p.jpg q.jpg r.jpg s.jpg", ["1", "1", "1", "1.10"]),
        ("p,#N/A q,#REF! r,NaN s,#N/A s,none", "p.jpg q.jpg r.jpg s.jpg", [None, None, None, "none"]),
        ("p,Lotus. q,\uff2cotus r,\uff11", "p.jpg q.jpg r.jpg", ["lotus", "lotus", "1"]),
        ("p,a file,label q,#1", "p.jpg q.jpg", ["a", "#1"]),
    ],
)
def test_unambiguous_rows_are_matched(rows, names, expected, caplog):
    assert match_rows(rows, names) == expected
    assert not caplog.messages


@pytest.mark.parametrize(
    "rows, names, message",
    [
        ("96,a", "096.jpg 0096.jpg", "96 could be 096.jpg or 0096.jpg"),
        ("96,a 96.0,b", "096.jpg", "both 96 and 96.0 match 096.jpg"),
        ("p.jpg,a p,b", "p.jpg", "both p.jpg and p match p.jpg"),
    ],
)
def test_ambiguous_rows_are_rejected(rows, names, message):
    with pytest.raises(UserError, match=message):
        match_rows(rows, names)


def test_name_in_two_class_directories_needs_its_directory():
    create_files("classes/lotus/1.jpg classes/peony/1.jpg")
    with pytest.raises(
        UserError, match=r"both classes/lotus/1.jpg and classes/peony/1.jpg match testA/1.jpg"
    ):
        find_labels(Path("classes"), [Path("testA/1.jpg")])
    images = [Path("testA/lotus/1.jpg"), Path("testA/peony/1.jpg")]
    assert find_labels(Path("classes"), images) == dict(zip(images, ["lotus", "peony"], strict=True))


def test_unused_and_missing_annotations_are_reported_in_one_line_each(caplog):
    create_files("set/trainA/a.jpg set/trainB/b.jpg set/testA/c.jpg set/testA/d.jpg")
    create_files("set/masks/b.png set/masks/c.png set/masks/z.png")
    Path("set/labels.csv").write_text("file,label\nb,x\nc,#N/A\nd,x\ne,x\nf,x\ng,x\nh,x\n")
    find_annotations(Path("set"), list(find_splits(Path("set"), test_share=0)), None, None)
    assert caplog.messages == [
        "Label rows in set/labels.csv that match no image: 4 (e, f, g, ...)",
        "Masks in set/masks that match no image: 1 (set/masks/z.png)",
        "Images with no label, which the probes skip: 1 of 3 (testA/c.jpg)",
        "Images with no mask, which the probes skip: 1 of 3 (testA/d.jpg)",
    ]


def test_using_part_of_a_data_set_reports_nothing(labeled_dataset, caplog):
    for splits in [find_photos(labeled_dataset)], list(find_splits(labeled_dataset, holdout=0.5)):
        annotations = find_annotations(labeled_dataset, splits, None, None)
        images = {path for split in splits for path in (*split.train, *split.test)}
        assert set(annotations.labels) == set(annotations.masks) == images
    assert not caplog.messages


def test_row_for_a_test_painting_does_not_label_a_photo_of_the_same_name():
    create_files("set/trainB/1.jpg set/testA/1.jpg")
    Path("set/labels.csv").write_text("file,label\n1.jpg,lotus\n")
    with pytest.raises(UserError, match=r"could be set/trainB/1.jpg or set/testA/1.jpg"):
        find_annotations(Path("set"), [find_photos(Path("set"))], None, None)


def test_masks_are_matched_by_subdirectory():
    masks = create_files("masks/testA/1.png masks/testB/1.png masks/2.jpg.png")
    images = [Path(name) for name in ("testA/1.jpg", "testB/1.jpg", "testA/2.jpg", "trainB/1.jpg")]
    assert find_masks(Path("masks"), images) == dict(zip(images, masks, strict=False))
    create_files("masks/testA/1.gif")
    with pytest.raises(UserError, match=r"both masks/testA/1.gif and masks/testA/1.png match testA/1.jpg"):
        find_masks(Path("masks"), images)


@pytest.mark.parametrize(
    "paintings, translations, unrelated",
    [
        ("set/testA/x/1.jpg set/testA/y/1.jpg", "out/x/1.png out/y/1.png", ""),
        ("set/testA/x/1.jpg set/testA/y/1.png", "out/x/1.png out/y/1.jpg", ""),
        ("set/testA/x/z/1.jpg set/testA/y/z/1.jpg", "out/x/z/1.jpg out/y/z/1.jpg", ""),
        ("set/testA/1.jpg set/testA/x/1.jpg", "out/1.jpg out/x/1.jpg", ""),
        ("set/testA/1.jpg set/testA/1.png", "out/1.jpg out/1.png", ""),
        ("set/testA/1.jpg", "out/testA/1.png", "out/trainA/1.jpg"),
        ("set/testA/x/1.jpg", "out/latest/images/1_fake_B.png", "out/latest/images/1_real_A.png"),
    ],
)
def test_translations_are_matched_by_subdirectory(paintings, translations, unrelated):
    create_files(unrelated)
    expected = create_files(translations)
    assert find_translations(Path("out"), create_files(paintings)) == expected


@pytest.mark.parametrize(
    "paintings, files, message",
    [
        ("set/testA/x/1.jpg set/testA/y/1.jpg", "out/1.jpg", "out/1.jpg could be the translation of"),
        ("set/testA/x/1.jpg set/testA/y/1.jpg", "out/x/1.jpg", "no translation of 1.jpg in set/testA/y"),
        ("set/testA/1.jpg", "set/trainA/1.jpg out/trainA/1.jpg", "no translation of 1.jpg in set/testA"),
        ("set/testA/1.jpg", "out/1.jpg out/1.png", "both out/1.jpg and out/1.png"),
        ("set/testA/1.jpg", "out/1.jpg out/1_fake_B.png", "both out/1.jpg and out/1_fake_B.png"),
    ],
)
def test_ambiguous_or_misplaced_translation_is_rejected(paintings, files, message):
    create_files(files)
    with pytest.raises(UserError, match=message):
        find_translations(Path("out"), create_files(paintings))


def test_multi_page_file_in_a_data_set_is_rejected():
    page = Image.new("RGB", (8, 8))
    page.save("album.tif", save_all=True, append_images=[page, page])
    with pytest.raises(UserError, match=r"album.tif has 3 pages: split it"):
        ImageCache([Path("album.tif")], 8)


def test_finetune_reports_unused_rows(run_command, labeled_dataset, tiny_evaluator_overrides):
    shutil.copytree(labeled_dataset, "set")
    Path("set/labels.csv").write_text((labeled_dataset / "labels.csv").read_text() + "\ndeleted.png,red")
    output = run_command("finetune", "dataset.root=set", "backbone=resnet50", *tiny_evaluator_overrides).out
    assert "that match no image: 1 (deleted.png)" in output and "Held-out photos: 4" in output
