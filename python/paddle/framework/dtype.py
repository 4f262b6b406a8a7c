"""Element types and their limits, and the class of `Tensor.shape`."""

from __future__ import annotations

import builtins
import enum
import math
from collections.abc import Iterable
from typing import Any, SupportsIndex

import numpy as np

from paddle import _C
from paddle._errors import invalid_argument, wrong_type


class DataType(enum.Enum):
    """The type of a tensor's elements."""

    BOOL = 1
    UINT8 = 2
    INT8 = 3
    INT16 = 5
    INT32 = 7
    INT64 = 9
    FLOAT32 = 10
    FLOAT64 = 11
    COMPLEX64 = 12
    COMPLEX128 = 13
    FLOAT16 = 15
    BFLOAT16 = 16

    # Enum hashes its name in Python, which would slow every `dtype in FLOATS`.
    __hash__ = object.__hash__

    def __str__(self) -> str:
        return f"paddle.{dtype_name(self)}"

    def __int__(self) -> int:
        return self.value


bool = DataType.BOOL
uint8 = DataType.UINT8
int8 = DataType.INT8
int16 = DataType.INT16
int32 = DataType.INT32
int64 = DataType.INT64
float16 = DataType.FLOAT16
bfloat16 = DataType.BFLOAT16
float32 = DataType.FLOAT32
float64 = DataType.FLOAT64
complex64 = DataType.COMPLEX64
complex128 = DataType.COMPLEX128


class Float8(enum.Enum):
    """Types that programs compare a dtype with. No tensor has one."""

    E4M3FN = "float8_e4m3fn"
    E5M2 = "float8_e5m2"


float8_e4m3fn, float8_e5m2 = Float8

INTEGERS = frozenset({uint8, int8, int16, int32, int64})
HALVES = frozenset({float16, bfloat16})
FLOATS = HALVES | {float32, float64}
COMPLEXES = frozenset({complex64, complex128})

_NAMES = {dtype: dtype.name.lower() for dtype in DataType}
_BY_NAME = {name: dtype for dtype, name in _NAMES.items()}
# NumPy has no bfloat16, so its bits travel as uint16.
_SPELLINGS = {**_BY_NAME, "uint16": bfloat16}
_NUMPY = {dtype: np.dtype(name) for name, dtype in _SPELLINGS.items() if name != "bfloat16"}


def to_dtype(spec: Any) -> DataType:
    """The dtype meant by a name, a NumPy dtype or a Python type."""
    if isinstance(spec, DataType):
        return spec
    if isinstance(spec, str) and spec in _SPELLINGS:
        return _SPELLINGS[spec]
    if spec is None:
        raise wrong_type("dtype", "a dtype", "a name, a paddle.dtype or a NumPy dtype", spec)
    name = spec.value if isinstance(spec, Float8) else np.dtype(spec).name
    if name not in _SPELLINGS:
        raise invalid_argument("dtype", f"tensors hold {', '.join(_BY_NAME)}, but not {name}")
    return _SPELLINGS[name]


def dtype_name(dtype: DataType) -> str:
    return _NAMES[dtype]


def numpy_dtype(dtype: DataType) -> np.dtype:
    """The dtype of `Tensor.numpy()`."""
    return _NUMPY[dtype]


def get_default_dtype() -> str:
    """The name of the dtype given to Python floats and to new tensors."""
    return _NAMES[_C.get_default_dtype()]


def set_default_dtype(d: Any) -> None:
    """Sets the dtype given to Python floats and to new tensors."""
    dtype = to_dtype(d)
    if dtype not in FLOATS:
        raise TypeError(f"set_default_dtype: needs a floating-point dtype, but got {_NAMES[dtype]}")
    _C.set_default_dtype(dtype)


class Size(list[int]):
    """A shape: a list that also compares with tuples and joins to them."""

    __slots__ = ()

    def numel(self) -> int:
        return math.prod(self)

    def __repr__(self) -> str:
        return f"paddle.Size({list.__repr__(self)})"

    def __eq__(self, other: object) -> builtins.bool:
        return list.__eq__(self, list(other) if isinstance(other, tuple) else other)

    def __ne__(self, other: object) -> builtins.bool:
        return list.__ne__(self, list(other) if isinstance(other, tuple) else other)

    def __add__(self, other: Iterable[Any]) -> Size:  # type: ignore[override]
        return Size([*self, *other]) if isinstance(other, (list, tuple)) else NotImplemented

    def __radd__(self, other: Iterable[Any]) -> Size:
        return Size([*other, *self]) if isinstance(other, (list, tuple)) else NotImplemented

    def __mul__(self, count: SupportsIndex) -> Size:
        return Size(list.__mul__(self, count))

    __rmul__ = __mul__

    def __getitem__(self, index: Any) -> Any:
        item = list.__getitem__(self, index)
        return Size(item) if type(index) is slice else item


class finfo:
    """The limits of a floating-point or complex dtype."""

    def __init__(self, dtype: Any) -> None:
        dtype = to_dtype(dtype)
        if dtype not in FLOATS | COMPLEXES:
            raise invalid_argument("finfo", f"needs a floating-point dtype, not {_NAMES[dtype]}")
        limits = np.finfo(np.float32 if dtype is bfloat16 else _NUMPY[dtype])
        if dtype is bfloat16:
            self.dtype, self.bits, self.eps, digits = "bfloat16", 16, 2.0**-7, 2
            self.max = (2 - self.eps) * 2.0**127
        else:
            self.dtype, self.bits, self.eps = limits.dtype.name, limits.bits, float(limits.eps)
            self.max, digits = float(limits.max), limits.precision
        self.min = -self.max
        self.resolution = 10.0**-digits
        self.tiny = self.smallest_normal = float(limits.smallest_normal)

    def __repr__(self) -> str:
        fields = ("min", "max", "eps", "resolution", "smallest_normal", "tiny")
        limits = ", ".join(f"{field}={getattr(self, field):g}" for field in fields)
        return f"paddle.finfo({limits}, bits={self.bits}, dtype={self.dtype})"


class iinfo:
    """The limits of an integer dtype."""

    def __init__(self, dtype: Any) -> None:
        dtype = to_dtype(dtype)
        if dtype not in INTEGERS:
            raise invalid_argument("iinfo", f"needs an integer dtype, not {_NAMES[dtype]}")
        limits = np.iinfo(_NUMPY[dtype])
        self.min, self.max, self.bits = limits.min, limits.max, limits.bits
        self.dtype = _NAMES[dtype]

    def __repr__(self) -> str:
        return f"paddle.iinfo(min={self.min}, max={self.max}, bits={self.bits}, dtype={self.dtype})"


_C.bind_types(_BY_NAME, to_dtype, Size)
