"""New tensors, from data or from a rule."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from paddle import _C
from paddle._aliases import aliases, variadic
from paddle._C import Tensor
from paddle._errors import invalid_argument, wrong_type
from paddle.framework import dtype as dtypes
from paddle.framework.dtype import DataType, float64, int64, to_dtype
from paddle.framework.place import device_kind
from paddle.tensor._support import (
    Int,
    Ints,
    created,
    int_list,
    into,
    named,
    or_default,
    require_choice,
    require_rank,
    require_tensor,
)

__all__ = [
    "arange", "assign", "empty", "empty_like", "eye", "full", "full_like", "linspace", "logspace",
    "meshgrid", "ones", "ones_like", "to_tensor", "zeros", "zeros_like",
]  # fmt: skip


def _default_complex() -> DataType:
    return dtypes.complex128 if _C.get_default_dtype() is float64 else dtypes.complex64


def _from_array(array: np.ndarray, dtype: DataType | None, device: str | None) -> Tensor:
    kind = array.dtype.kind
    if kind not in "biufc":
        raise invalid_argument(
            "to_tensor",
            f"data must be numbers of up to 64 bits, but NumPy reads it as {array.dtype}",
        )
    # Tensors have no wide unsigned types, but can take their values. uint16 holds bfloat16 bits
    # unless another dtype is asked for.
    if kind == "u" and array.itemsize > 1 and dtype not in (None, dtypes.bfloat16):
        array = array.astype(dtypes.numpy_dtype(dtype))
    elif kind == "u" and array.itemsize > 2:
        raise invalid_argument("to_tensor", f"tensors cannot hold {array.dtype}; pass a dtype")
    tensor = _C.from_numpy(array, device)
    return tensor if dtype is None else _C.cast(tensor, dtype)


def _implied_dtype(array: np.ndarray) -> DataType | None:
    """The dtype of Python numbers and lists, or None to keep that of their array."""
    if array.dtype.kind == "f":
        return _C.get_default_dtype()
    if array.dtype.kind == "c":
        return _default_complex()
    return int64 if array.dtype == np.int32 else None


def _starts_with_tensor(data: Any) -> bool:
    while isinstance(data, (list, tuple)) and data:
        data = data[0]
    return isinstance(data, Tensor)


def _stacked(items: Sequence[Any], dtype: DataType | None) -> Tensor:
    """Tensors keep a dtype that they share, and otherwise count as the numbers that they hold."""
    parts = [to_tensor(item, dtype) for item in items]
    if len({part.dtype for part in parts}) > 1:
        return to_tensor([part.tolist() for part in parts])
    return _C.stack(parts, 0)


def to_tensor(
    data: Any, dtype: Any = None, place: Any = None, stop_gradient: bool = True
) -> Tensor:
    """A new leaf with a copy of `data`.

    Arrays and tensors keep their dtype, and Python floats get the default dtype.
    """
    kind = None if place is None else device_kind(place)
    if dtype is not None:
        dtype = to_dtype(dtype)
    if isinstance(data, (np.ndarray, np.generic)):
        tensor = _from_array(np.asarray(data), dtype, kind)
    elif isinstance(data, Tensor):
        tensor = _C.transfer(data.detach(), kind)
        tensor = _C.clone(tensor) if dtype in (None, data.dtype) else _C.cast(tensor, dtype)
    elif _starts_with_tensor(data):
        tensor = _C.transfer(_stacked(data, dtype), kind)
    elif isinstance(data, (list, tuple, int, float, complex)):
        array = np.array(data)
        tensor = _from_array(array, dtype or _implied_dtype(array), kind)
    else:
        raise wrong_type("to_tensor", "data", "a number, a list, an ndarray or a Tensor", data)
    if not stop_gradient:
        tensor.stop_gradient = False
    return tensor


def assign(x: Any, output: Tensor | None = None) -> Tensor:
    """A differentiable copy of `x`, written to `output` if there is one."""
    if isinstance(x, Tensor):
        return into(output, _C.clone(x))
    return into(output, to_tensor(np.array([x] if np.isscalar(x) else x)))


def _number(value: Any) -> Any:
    """A Python number, from a number, a one-element tensor or a text such as "inf"."""
    if isinstance(value, (Tensor, np.generic, np.ndarray)):
        return value.item()
    return float(value) if isinstance(value, str) else value


@aliases(size="shape")
def full(
    shape: Ints,
    fill_value: Any,
    dtype: Any = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
    device: Any = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """A tensor of one value. An integer value too gets the default float dtype."""
    if type(fill_value) not in (int, float):
        fill_value = _number(fill_value)
        if dtype is None and isinstance(fill_value, (bool, complex)):
            dtype = dtypes.bool if isinstance(fill_value, bool) else dtypes.complex128
    result = _C.full(shape, fill_value, or_default(dtype), device_kind(device))
    return created(result, out, device, requires_grad)


def _filled(op: str, value: int, doc: str) -> Any:
    def function(
        shape: Ints,
        dtype: Any = None,
        name: str | None = None,
        *,
        out: Tensor | None = None,
        device: Any = None,
        requires_grad: bool = False,
        pin_memory: bool = False,
    ) -> Tensor:
        result = _C.full(shape, value, or_default(dtype), device_kind(device))
        return created(result, out, device, requires_grad)

    return variadic(0, size="shape")(named(function, op, doc))


zeros = _filled("zeros", 0, "A tensor of zeros.")
ones = _filled("ones", 1, "A tensor of ones.")
empty = _filled("empty", 0, "A tensor whose values are not to be relied on.")


@aliases(input="x")
def full_like(
    x: Tensor,
    fill_value: Any,
    dtype: Any = None,
    name: str | None = None,
    *,
    device: Any = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """`full`, with the shape and dtype of `x`."""
    require_tensor("full_like", "x", x)
    result = _C.full(
        x.shape, _number(fill_value), x.dtype if dtype is None else dtype, device_kind(device, x)
    )
    return created(result, None, device, requires_grad)


def _filled_like(op: str, value: int) -> Any:
    def function(
        x: Tensor,
        dtype: Any = None,
        name: str | None = None,
        *,
        device: Any = None,
        requires_grad: bool = False,
        pin_memory: bool = False,
    ) -> Tensor:
        require_tensor(f"{op}_like", "x", x)
        result = _C.full(
            x.shape, value, x.dtype if dtype is None else dtype, device_kind(device, x)
        )
        return created(result, None, device, requires_grad)

    doc = f"`{op}`, with the shape and dtype of `x`."
    return aliases(input="x")(named(function, f"{op}_like", doc))


zeros_like = _filled_like("zeros", 0)
ones_like = _filled_like("ones", 1)
empty_like = _filled_like("empty", 0)


def arange(
    start: Any = 0,
    end: Any = None,
    step: Any = 1,
    dtype: Any = None,
    *,
    out: Tensor | None = None,
    device: Any = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
    name: str | None = None,
) -> Tensor:
    """start, start + step, ... short of `end`. A single argument is the end."""
    bounds = [_number(value) for value in ((0, start, step) if end is None else (start, end, step))]
    start, end, step = bounds
    if step == 0 or not all(map(math.isfinite, bounds)):
        raise invalid_argument(
            "arange", f"needs finite bounds and a step other than 0, but got {bounds}"
        )
    exact = all(isinstance(value, int) for value in bounds)
    count = max(0, -((start - end) // step) if exact else math.ceil((end - start) / step))
    if count >= 2**63:
        raise invalid_argument("arange", f"{bounds} gives too many elements")
    if dtype is None:
        dtype = int64 if exact else _C.get_default_dtype()
    if start == 0 and step == 1:
        result = _C.iota(count, dtype)
    else:
        result = _C.cast(_C.iota(count, int64 if exact else float64) * step + start, dtype)
    return created(result, out, device, requires_grad)


def _spaced(op: str, start: Any, stop: Any, num: Int) -> Tensor:
    start, stop, num = _number(start), _number(stop), operator.index(num)
    if num < 0:
        raise invalid_argument(op, f"num must not be negative, but got {num}")
    steps = _C.iota(num, float64)
    step = (stop - start) / max(num - 1, 1)
    # Each half counts from its own end, so that both ends are exact.
    return _C.where(steps < num / 2, steps * step + start, (steps - (num - 1)) * step + stop)


@aliases(end="stop", steps="num")
def linspace(
    start: Any,
    stop: Any,
    num: Int,
    dtype: Any = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
    device: Any = None,
    requires_grad: bool = False,
) -> Tensor:
    """`num` evenly spaced values, from `start` to `stop` inclusive."""
    result = _C.cast(_spaced("linspace", start, stop, num), or_default(dtype))
    return created(result, out, device, requires_grad)


def logspace(
    start: Any, stop: Any, num: Int, base: Any = 10.0, dtype: Any = None, name: str | None = None
) -> Tensor:
    """`base` to the power of `linspace(start, stop, num)`."""
    return _C.cast(_number(base) ** _spaced("logspace", start, stop, num), or_default(dtype))


@aliases(n="num_rows", m="num_columns")
def eye(
    num_rows: Int,
    num_columns: Int | None = None,
    dtype: Any = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
    device: Any = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """A matrix with ones on its diagonal and zeros elsewhere."""
    rows, columns = int_list([num_rows, num_rows if num_columns is None else num_columns])
    if rows < 0 or columns < 0:
        raise TypeError(f"eye: sizes must not be negative, but got {[rows, columns]}")
    on_diagonal = _C.iota(rows, int64)[:, None] == _C.iota(columns, int64)
    return created(_C.cast(on_diagonal, or_default(dtype)), out, device, requires_grad)


def meshgrid(*args: Any, name: str | None = None, indexing: str | None = None) -> list[Tensor]:
    """Each vector repeated over the grid of all of them. "xy" swaps the first two axes."""
    require_choice("meshgrid", "indexing", indexing, None, "ij", "xy")
    vectors = args[0] if len(args) == 1 and isinstance(args[0], (list, tuple)) else args
    axes = list(range(len(vectors)))
    if indexing == "xy":
        axes[:2] = axes[1::-1]
    for vector in vectors:
        require_rank("meshgrid", "each tensor", vector, 0, 1)
    shape = [vectors[axis].size for axis in axes]
    return [
        _C.clone(_C.expand(vector[(..., *[None] * (len(axes) - axis - 1))], shape))
        for vector, axis in zip(vectors, axes, strict=True)
    ]
