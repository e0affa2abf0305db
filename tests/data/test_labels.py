from pathlib import Path

import pytest

from painting2photo.data.labels import find_labels
from painting2photo.errors import UserError

IMAGES = [Path("set/testA/荷花 1.jpg"), Path("set/trainB/b.JPG"), Path("set/trainB/none.jpg")]
PLAIN_CSV = "file,label\n荷花 1.jpg,lotus\nb.JPG,others\n"


@pytest.mark.parametrize(
    "text, encoding",
    [
        (PLAIN_CSV, "utf-8"),
        (PLAIN_CSV.replace("\n", "\r\n"), "utf-8-sig"),
        (PLAIN_CSV.replace("\n", "\r").replace(",", "\t"), "utf-16"),
        (
            'sep=;\nMy labels;;\n\n;Label ; File Name\n1; Lotus;"荷花 1.jpg"\n;;\n2;OTHERS;b\n3;;none.jpg',
            "utf-8",
        ),
        ('path,class,note\ntestA\\荷花 1.jpg,lotus,"a, b"\n./trainB/b.jpg,others\ngone.jpg,lotus\n', "utf-8"),
    ],
)
def test_spreadsheet_csv_variants_are_parsed(tmp_path, text, encoding):
    (tmp_path / "a.csv").write_bytes(text.encode(encoding))
    assert find_labels(tmp_path / "a.csv", IMAGES) == {IMAGES[0]: "lotus", IMAGES[1]: "others"}


@pytest.mark.parametrize(
    "text, expected_message",
    [
        ("a.jpg,lotus\n", "header row"),
        ("", "header row"),
        (PLAIN_CSV + "b.jpg,lotus\n", "line 4: b.jpg is both others and lotus"),
        ("file,label\nnone.jpg,lotus\n", "could be set/trainB/none.jpg or set/testB/none.jpg"),
    ],
)
def test_ambiguous_table_is_rejected(tmp_path, text, expected_message):
    (tmp_path / "a.csv").write_text(text, "utf-8")
    with pytest.raises(UserError, match=expected_message):
        find_labels(tmp_path / "a.csv", [*IMAGES, Path("set/testB/none.jpg")])


def test_class_directories_label_contained_and_same_named_images(tmp_path):
    for name in "lotus/1.jpg", "peony/1.jpg", "peony/b.jpg":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert list(find_labels(tmp_path, sorted(tmp_path.glob("*/1.jpg"))).values()) == ["lotus", "peony"]
    assert find_labels(tmp_path, IMAGES) == {IMAGES[1]: "peony"}


def test_legacy_code_page_is_rejected(tmp_path):
    (tmp_path / "a.csv").write_bytes(PLAIN_CSV.encode("gbk"))
    with pytest.raises(UserError, match="CSV UTF-8"):
        find_labels(tmp_path / "a.csv", IMAGES)
