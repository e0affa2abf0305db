"""State dicts in the non-zip format of torch.save load, and nothing that they name is run."""

import pickle
import struct
from pathlib import Path

import pytest
import torch

from painting2photo.errors import UserError
from painting2photo.features.legacy_state_dict import MAGIC_NUMBER, PROTOCOL_VERSION
from painting2photo.features.pretrained import read_tensors


def save_legacy_file(value, path):
    torch.save(value, path, _use_new_zipfile_serialization=False)
    return path


def test_dtypes_views_and_parameters_round_trip(tmp_path):
    matrix = torch.arange(24.0).view(4, 6)
    expected = torch.nn.BatchNorm2d(3).state_dict()
    expected |= {"matrix": matrix, "view": matrix[1:, ::2].T, "empty": torch.empty(0)}
    expected |= {"half": matrix.half(), "mask": matrix > 3, "parameter": torch.nn.Parameter(matrix + 1)}
    path = save_legacy_file(expected | {"epoch": 3}, tmp_path / "a.pth")
    torch.testing.assert_close(read_tensors(path), dict(expected), atol=0, rtol=0)


@pytest.mark.parametrize(
    "prefix, suffix",
    [(b"ctorch._utils\n_rebuild_tensor\n", b"R"), (b"ctorch.cuda\nFloatTensor\n)R", b"b")],
    ids=["arguments", "state"],
)
def test_python_2_file_with_a_cuda_storage_view_loads(tmp_path, prefix, suffix):
    storage = b"(U\x07storagectorch.cuda\nFloatStorage\nU\x010U\x06cuda:0K\x04(U\x011K\x01K\x03ttQ"
    layout = b"(" + storage + b"K\x01(K\x02t(K\x01tt"  # Offset 1, shape (2,), strides (1,).
    state_dict = b"\x80\x02}U\x06weight" + prefix + layout + suffix + b"s."
    header = b"".join(pickle.dumps(value, 2) for value in (MAGIC_NUMBER, PROTOCOL_VERSION, {}))
    data = pickle.dumps(["0"], 2) + struct.pack("<q4f", 4, 10, 11, 12, 13)
    (tmp_path / "a.pth").write_bytes(header + state_dict + data)
    assert read_tensors(tmp_path / "a.pth")["weight"].tolist() == [12, 13]


def test_callable_named_by_the_file_is_not_run(tmp_path):
    class CreatesFile:
        def __reduce__(self):
            return Path.touch, (tmp_path / "marker",)

    save_legacy_file({"weight": torch.ones(2), "extra": CreatesFile()}, tmp_path / "body.pth")
    (tmp_path / "header.pth").write_bytes(pickle.dumps(CreatesFile()))
    for name in "body.pth", "header.pth":
        with pytest.raises(UserError, match="something other than weights"):
            read_tensors(tmp_path / name)
    assert not (tmp_path / "marker").exists()


def test_every_truncation_is_reported_as_damaged(tmp_path):
    data = save_legacy_file({"weight": torch.ones(3)}, tmp_path / "a.pth").read_bytes()
    for length in range(len(data)):
        (tmp_path / "a.pth").write_bytes(data[:length])
        with pytest.raises(UserError, match="damaged"):
            read_tensors(tmp_path / "a.pth")
