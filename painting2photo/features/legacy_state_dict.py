"""A reader for state dicts in the non-zip format of `torch.save`, the default before PyTorch 1.6.

`torch.load` refuses this format unless it may run code from the file. The unpickler here imports nothing:
it resolves a fixed list of names to inert records, and the tensors are built from those afterwards.

A file holds five pickles (magic number, protocol version, system information, the object, the storage keys),
and then each storage as a little-endian int64 element count followed by its elements.
"""

import io
import pickle
from collections import OrderedDict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

MAGIC_NUMBER = 0x1950A86A20F9469CFC6C
PROTOCOL_VERSION = 1001
ELEMENT_COUNT_BYTES = 8
DTYPES = {
    "Double": torch.float64,
    "Float": torch.float32,
    "Half": torch.float16,
    "BFloat16": torch.bfloat16,
    "Long": torch.int64,
    "Int": torch.int32,
    "Short": torch.int16,
    "Char": torch.int8,
    "Byte": torch.uint8,
    "Bool": torch.bool,
}


@dataclass
class _StorageView:
    key: str
    offset: int


class _TensorRecord:
    """Stands for a tensor. PyTorch 0.1 pickles the layout as state, and later versions as arguments."""

    def __init__(self, *layout: Any) -> None:
        self.layout = layout

    def __setstate__(self, layout: tuple[Any, ...]) -> None:
        self.layout = layout

    def build_tensor(self, storages: dict[str, Tensor]) -> Tensor:
        view, offset, shape, strides = self.layout[:4]
        return storages[view.key].as_strided(shape, strides, view.offset + offset)  # Checks the bounds.


class _RestrictedUnpickler(pickle.Unpickler):
    """Records the dtype of each storage that it encounters in `storage_dtypes`."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, encoding="utf-8")  # For the strings of Python 2.
        self.storage_dtypes: dict[str, torch.dtype] = {}

    def find_class(self, module: str, name: str) -> Any:
        """A function is returned as a new object, so that a pickle cannot modify shared state through it."""
        match module, name:
            case "collections", "OrderedDict":
                return OrderedDict
            case "torch._utils", "_rebuild_tensor" | "_rebuild_tensor_v2":
                return lambda *layout: _TensorRecord(*layout)
            case "torch._utils", "_rebuild_parameter":
                return lambda record, *_: record
            case "torch" | "torch.cuda", _ if (
                name.endswith("Tensor") and name.removesuffix("Tensor") in DTYPES
            ):
                return lambda: _TensorRecord()
            case "torch" | "torch.cuda", _ if (
                name.endswith("Storage") and name.removesuffix("Storage") in DTYPES
            ):
                return DTYPES[name.removesuffix("Storage")]
        raise pickle.UnpicklingError(f"{module}.{name} is not allowed in a state dict")

    def persistent_load(self, persistent_id: Any) -> _StorageView:
        match persistent_id:
            case "storage", torch.dtype() as dtype, str(key), _, _, view:
                self.storage_dtypes[key] = dtype
                _, offset, _ = view or (None, 0, None)
                return _StorageView(key, offset)
        raise pickle.UnpicklingError("a persistent id does not describe a storage")


def read_legacy_state_dict(path: Path) -> dict[str, Tensor]:
    """Return the tensors of the state dict at `path`, on the CPU. A malformed file raises an exception."""
    file = io.BytesIO(path.read_bytes())
    if _load_pickle(file) != MAGIC_NUMBER or _load_pickle(file) != PROTOCOL_VERSION:
        raise ValueError(f"{path} does not start with the header of torch.save")
    _load_pickle(file)  # System information.
    unpickler = _RestrictedUnpickler(file)
    records = unpickler.load()
    storages = {key: _read_storage(file, unpickler.storage_dtypes[key]) for key in _load_pickle(file)}
    return {
        name: record.build_tensor(storages)
        for name, record in records.items()
        if isinstance(record, _TensorRecord)
    }


def _load_pickle(file: io.BytesIO) -> Any:
    return _RestrictedUnpickler(file).load()


def _read_storage(file: io.BytesIO, dtype: torch.dtype) -> Tensor:
    byte_count = int.from_bytes(file.read(ELEMENT_COUNT_BYTES), "little") * dtype.itemsize
    data = bytearray(file.read(byte_count))
    if len(data) != byte_count:
        raise EOFError(f"a storage has {len(data)} of its {byte_count} bytes")
    return torch.frombuffer(data, dtype=dtype) if data else torch.empty(0, dtype=dtype)
