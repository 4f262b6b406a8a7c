"""PaddlePaddle's binary record of one tensor: a header, a `TensorDesc` message, the data."""

from __future__ import annotations

import functools
import io
import math
import struct
from collections.abc import Sequence
from typing import IO

import numpy as np

from paddle import _C
from paddle._C import Tensor
from paddle.framework.dtype import numpy_dtype
from paddle.framework.io_unpickle import MAX_RANK, BoundedReader, CheckpointError

# The `Type` enum of PaddlePaddle's program format. uint16 stands for bfloat16.
_DTYPES = {0: "?", 1: "<i2", 2: "<i4", 3: "<i8", 4: "<f2", 5: "<f4", 6: "<f8"}
_DTYPES |= {20: "u1", 21: "i1", 22: "<u2", 23: "<c8", 24: "<c16"}
_CODES = {np.dtype(spelling): code for code, spelling in _DTYPES.items()}
_TYPE_TAG, _DIM_TAG = 0x08, 0x10
_MAX_DESCRIPTOR_BYTES = 1024
_MAX_ELEMENTS = 2**59  # Their bytes can be counted in 63 bits, whatever the dtype.


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _varint(value >> 7)


def _read_varint(reader: BoundedReader) -> int:
    value = shift = 0
    while (byte := reader.read(1)[0]) & 0x80:
        value |= (byte & 0x7F) << shift
        shift += 7
    return value | byte << shift


def read_only_array(tensor: Tensor) -> np.ndarray:
    """`tensor.numpy()`, without the copy where that can be spared."""
    # A static program's variable has a `numpy` of its own, which finds its value in a scope.
    if type(tensor).numpy is Tensor.numpy and _C.current_capture() is None:
        return _C.bytes_of(tensor).view(numpy_dtype(tensor.dtype)).reshape(tensor.shape)
    array = tensor.numpy()
    array.flags.writeable = False
    return array


def write(file: IO[bytes], tensor: Tensor) -> None:
    array = read_only_array(tensor)
    fields = [(_TYPE_TAG, _CODES[array.dtype]), *((_DIM_TAG, size) for size in array.shape)]
    descriptor = b"".join(bytes([tag]) + _varint(value) for tag, value in fields)
    file.write(struct.pack("<IQII", 0, 0, 0, len(descriptor)) + descriptor)
    file.write(array.reshape(-1).view(np.uint8).data)


def check_shape(shape: Sequence[int]) -> None:
    """An empty tensor's other sizes are bounded by no data."""
    if len(shape) > MAX_RANK:
        raise CheckpointError(
            f"it holds a tensor of {len(shape)} axes, and the limit is {MAX_RANK}"
        )
    if math.prod(filter(None, shape)) >= _MAX_ELEMENTS:
        raise CheckpointError(f"it holds a tensor of the impossible shape {list(shape)}")


@functools.lru_cache(256)  # A model has few distinct shapes.
def _described(message: bytes) -> tuple[np.dtype, tuple[int, ...]]:
    descriptor = BoundedReader(io.BytesIO(message))
    fields = []
    while descriptor.remaining:
        fields.append((_read_varint(descriptor), _read_varint(descriptor)))
    codes = [value for tag, value in fields if tag == _TYPE_TAG]
    shape = tuple(value for tag, value in fields if tag == _DIM_TAG)
    if len(codes) != 1 or codes[0] not in _DTYPES or len(shape) != len(fields) - 1:
        raise CheckpointError("its tensor record has no known element type and shape")
    check_shape(shape)
    return np.dtype(_DTYPES[codes[0]]), shape


def read(reader: BoundedReader) -> np.ndarray:
    _, levels = struct.unpack("<IQ", reader.read(12))
    if levels:
        raise CheckpointError("it is a record of sequences (LoD) or sparse rows, not of a tensor")
    version, length = struct.unpack("<II", reader.read(8))
    if version or length > _MAX_DESCRIPTOR_BYTES:
        raise CheckpointError("the header of its tensor record is damaged")
    dtype, shape = _described(bytes(reader.read(length)))
    return np.frombuffer(reader.read(math.prod(shape) * dtype.itemsize), dtype).reshape(shape)
