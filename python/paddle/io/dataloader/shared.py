"""Passing a batch's large arrays from a worker through shared memory.

The memory is an anonymous file, whose descriptor travels over the worker's pipe. So it needs no
room in /dev/shm, and cannot outlive the processes.
"""

from __future__ import annotations

import mmap
import os
from dataclasses import dataclass
from typing import IO, Any

import numpy as np

from paddle import _C
from paddle._C import Tensor
from paddle.io.dataloader.collate import is_numeric, map_fields

# Below this, the pipe is quicker.
_MIN_ELEMENTS = 2**14
_ALIGNMENT = 64


@dataclass(frozen=True)
class _Stored:
    shape: tuple[int, ...]
    dtype: np.dtype
    offset: int


def store(batch: Any) -> tuple[Any, IO[bytes] | None]:
    """The batch with its large arrays moved to a file, and that file if there is one."""
    file: IO[bytes] | None = None

    def move(field: Any) -> Any:
        nonlocal file
        if not (isinstance(field, Tensor) or is_numeric(field)) or field.size < _MIN_ELEMENTS:
            return field
        array = np.ascontiguousarray(field.numpy() if isinstance(field, Tensor) else field)
        file = file or open(_C.memory_file(), "wb")  # noqa: SIM115
        offset = file.seek(-file.tell() % _ALIGNMENT, os.SEEK_CUR)
        file.write(array.data)
        file.flush()
        return _Stored(array.shape, array.dtype, offset)

    try:
        return map_fields(move, batch), file
    except OSError:  # A limit on files or their size; the pipe has none.
        return batch, None


def restore(batch: Any, file: IO[bytes]) -> Any:
    """Undoes `store`, giving tensors."""
    flags = mmap.MAP_SHARED | mmap.MAP_POPULATE
    memory = mmap.mmap(file.fileno(), 0, flags, mmap.PROT_READ)

    def fetch(field: Any) -> Any:
        if not isinstance(field, _Stored):
            return field
        return _C.from_numpy(np.ndarray(field.shape, field.dtype, memory, field.offset), "cpu")

    return map_fields(fetch, batch)
