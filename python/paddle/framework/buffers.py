"""Tensors from raw bytes, which is how `safetensors.paddle` reads a file."""

from __future__ import annotations

import mmap
import os
from typing import Any

import numpy as np

from paddle import _C
from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle.framework.dtype import numpy_dtype, to_dtype, uint8
from paddle.tensor.storage import view_bytes


def frombuffer(buffer: Any, dtype: Any) -> Tensor:
    """A vector that holds a copy of the bytes."""
    return view_bytes(_C.from_numpy(np.frombuffer(buffer, np.uint8), "cpu"), dtype)


class MmapStorage:
    """The first `nbytes` of a file, which are read as they are asked for."""

    def __init__(self, filename: str | os.PathLike[str], nbytes: int) -> None:
        with open(filename, "rb") as file:
            if not 0 < nbytes <= (size := os.fstat(file.fileno()).st_size):
                raise invalid_argument(
                    "MmapStorage", f"nbytes must be in [1, {size}] for {filename}, not {nbytes}"
                )
            self._bytes = memoryview(mmap.mmap(file.fileno(), nbytes, access=mmap.ACCESS_READ))

    def get_slice(
        self, dtype: Any = "uint8", start: int = 0, stop: int = -1, step: int = 1
    ) -> Tensor:
        """A copy of those elements of the file, read as `dtype`. A `stop` of -1 is its end."""
        dtype = uint8 if dtype is None else to_dtype(dtype)
        width = numpy_dtype(dtype).itemsize
        count = len(self._bytes) // width
        stop = count if stop == -1 else stop
        if not 0 <= start <= stop <= count or step < 1:
            found = f"{start}:{stop}:{step}"
            raise invalid_argument("get_slice", f"needs a range in [0, {count}], but got {found}")
        return _C.contiguous(frombuffer(self._bytes[start * width : stop * width], dtype)[::step])
