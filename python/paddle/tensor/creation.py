"""New tensors, from data or from a rule."""

from __future__ import annotations

import builtins
import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from paddle import _C
from paddle._aliases import aliases, variadic
from paddle._C import Dim, Tensor
from paddle._errors import check_count, invalid_argument, wrong_type
from paddle._formula import T, Term, formula
from paddle.framework import dtype as dtypes
from paddle.framework.dtype import DataType, float64, int64, to_dtype
from paddle.framework.place import device_kind
from paddle.tensor._sizes import (
    check,
    is_unknown,
    larger,
    number,
    surely,
)
from paddle.tensor._support import (
    Int,
    Ints,
    created,
    fitting,
    flat,
    int_list,
    into,
    named,
    or_default,
    require_choice,
    require_rank,
    require_tensor,
)

if TYPE_CHECKING:
    from paddle.tensor._signatures import LikeAnother, OfShape

__all__ = [
    "BFloat16Tensor", "BoolTensor", "ByteTensor", "CharTensor", "DoubleTensor", "FloatTensor",
    "HalfTensor", "IntTensor", "LongTensor", "ShortTensor", "arange", "as_tensor", "asarray",
    "assign", "cartesian_prod", "combinations", "empty", "empty_like", "eye", "from_numpy", "full",
    "full_like", "linspace", "logspace", "meshgrid", "ones", "ones_like", "range", "to_tensor",
    "zeros", "zeros_like",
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


def _holds_unknown(data: Any) -> bool:
    if isinstance(data, (list, tuple)):
        return any(map(_holds_unknown, data))
    return is_unknown(data)


def _plain_dtype(kinds: set[DataType]) -> DataType:
    """The dtype of the Python numbers that tensors of these dtypes hold."""
    if kinds & dtypes.COMPLEXES:
        return _default_complex()
    if kinds & dtypes.FLOATS:
        return _C.get_default_dtype()
    return int64 if kinds & dtypes.INTEGERS else dtypes.bool


def _stacked(items: Sequence[Any], dtype: DataType | None) -> Tensor:
    """Tensors keep a dtype that they share, and otherwise count as the numbers that they hold."""
    if all(type(item) in (int, Dim) for item in items):
        return _C.cast(_C.sizes(items), dtype or int64)
    parts = [to_tensor(item, dtype) for item in items]
    if len(kinds := {part.dtype for part in parts}) > 1:
        parts = [_C.cast(part, _plain_dtype(kinds)) for part in parts]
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
        if dtype is None and _C.current_capture() and data._is_number():
            dtype = _plain_dtype({data.dtype})
        tensor = _C.transfer(data.detach(), kind)
        tensor = _C.clone(tensor) if dtype in (None, data.dtype) else _C.cast(tensor, dtype)
    elif isinstance(data, Dim):
        tensor = _C.transfer(_stacked([data], dtype)[0], kind)
    elif _starts_with_tensor(data) or (_C.current_capture() and _holds_unknown(data)):
        tensor = _C.transfer(_stacked(data, dtype), kind)
    elif isinstance(data, (list, tuple, int, float, complex)):
        array = np.array(data)
        tensor = _from_array(array, dtype or _implied_dtype(array), kind)
    else:
        raise wrong_type("to_tensor", "data", "a number, a list, an ndarray or a Tensor", data)
    if not stop_gradient:
        tensor.stop_gradient = False
    return tensor


def as_tensor(
    data: Any,
    dtype: Any = None,
    device: Any = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """`to_tensor`, with other keywords."""
    return to_tensor(data, dtype, device, not requires_grad)


def asarray(
    obj: Any,
    *,
    dtype: Any = None,
    device: Any = None,
    copy: bool | None = None,
    requires_grad: bool = False,
) -> Tensor:
    """`to_tensor`. With `copy=False`, a tensor of the right dtype and device is not copied."""
    if copy is False and isinstance(obj, Tensor):
        shared = _C.cast(_C.transfer(obj.detach(), device_kind(device, obj)), dtype or obj.dtype)
        return created(shared, None, None, requires_grad)
    return to_tensor(obj, dtype, device, not requires_grad)


def from_numpy(ndarray: np.ndarray) -> Tensor:
    """A copy of the array, on the CPU."""
    if not isinstance(ndarray, np.ndarray):
        raise wrong_type("from_numpy", "ndarray", "an ndarray", ndarray)
    return to_tensor(ndarray, place="cpu")


def _typed(name: str, dtype: DataType) -> Callable[..., Tensor]:
    def function(*args: Any, **kwargs: Any) -> Tensor:
        return Tensor(*args, **{**kwargs, "dtype": dtype})

    return named(function, name, f"`Tensor` of data or of sizes, as {dtypes.dtype_name(dtype)}.")


BFloat16Tensor = _typed("BFloat16Tensor", dtypes.bfloat16)
BoolTensor = _typed("BoolTensor", dtypes.bool)
ByteTensor = _typed("ByteTensor", dtypes.uint8)
CharTensor = _typed("CharTensor", dtypes.int8)
DoubleTensor = _typed("DoubleTensor", float64)
FloatTensor = _typed("FloatTensor", dtypes.float32)
HalfTensor = _typed("HalfTensor", dtypes.float16)
IntTensor = _typed("IntTensor", dtypes.int32)
LongTensor = _typed("LongTensor", int64)
ShortTensor = _typed("ShortTensor", dtypes.int16)


def create_tensor(dtype: Any, name: str | None = None, persistable: bool = False) -> Tensor:
    """An empty tensor, for `assign` to write to."""
    tensor = _C.full([0], 0, dtype)
    tensor.persistable = persistable
    if name:
        tensor.name = name
    return tensor


def assign(x: Any, output: Tensor | None = None) -> Tensor:
    """A differentiable copy of `x`, written to `output` if there is one."""
    if isinstance(x, Tensor):
        return into(output, _C.clone(x))
    if _C.current_capture() and _holds_unknown(x):
        return into(output, to_tensor([x] if isinstance(x, Dim) else x))
    return into(output, to_tensor(np.array([x] if np.isscalar(x) else x)))


def _number(value: Any) -> Any:
    """`number`, which also reads a text such as "inf"."""
    return float(value) if isinstance(value, str) else number(value)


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
    if type(fill_value) is float or (type(fill_value) is int and fill_value.bit_length() < 64):
        result = _C.full(shape, fill_value, or_default(dtype), device_kind(device))
    else:
        value = _number(fill_value)
        if dtype is None and not isinstance(fill_value, Tensor):
            dtype = {bool: dtypes.bool, complex: dtypes.complex128}.get(type(value))
        dtype = or_default(dtype)
        result = _C.full(shape, fitting("full", value, dtype), dtype, device_kind(device))
    return created(result, out, device, requires_grad)


def fill_constant(
    shape: Ints,
    dtype: Any,
    value: Any,
    force_cpu: bool = False,
    out: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """`full`, with the dtype first."""
    return full(shape, value, dtype, out=out, device="cpu" if force_cpu else None)


def _filled(op: str, value: int, doc: str) -> OfShape:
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
    dtype = x.dtype if dtype is None else dtype
    value = fitting("full_like", _number(fill_value), dtype)
    result = _C.full(x.shape, value, dtype, device_kind(device, x))
    return created(result, None, device, requires_grad)


def _filled_like(op: str, value: int) -> LikeAnother:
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


def _progression(op: str, start: Any, end: Any, step: Any, dtype: Any, closed: bool) -> Tensor:
    """start, start + step, ... up to `end`, which a `closed` one may reach."""
    bounds = [_number(value) for value in ((0, start, step) if end is None else (start, end, step))]
    start, end, step = bounds
    exact = all(isinstance(value, (int, Dim)) for value in bounds)
    need = "needs finite bounds and a step other than 0"
    check(op, step != 0, need, lambda: bounds)
    if exact:
        count = (end - start) // step + 1 if closed else -((start - end) // step)
    else:
        steps = (end - start) / step
        check(op, (abs(steps) < math.inf) & (step - step == 0), need, lambda: bounds)
        if isinstance(steps, Tensor):
            count = _C.as_size(_C.cast(_C.floor(steps) + 1 if closed else _C.ceil(steps), int64))
        else:
            count = math.floor(steps) + 1 if closed else math.ceil(steps)
    if isinstance(count, int) and count >= 2**62:
        raise invalid_argument(op, f"{bounds} gives too many elements")
    count = max(count, 0) if isinstance(count, int) else larger(count, 0)
    if dtype is None:
        dtype = int64 if exact else _C.get_default_dtype()
    if surely(start == 0) and surely(step == 1):
        return _C.iota(count, dtype)
    return _C.cast(_C.iota(count, int64 if exact else float64) * step + start, dtype)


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
    result = _progression("arange", start, end, step, dtype, closed=False)
    return created(result, out, device, requires_grad)


def range(
    start: Any = 0,
    end: Any = None,
    step: Any = 1,
    dtype: Any = None,
    *,
    out: Tensor | None = None,
    device: Any = None,
    requires_grad: bool = False,
    name: str | None = None,
) -> Tensor:
    """`arange` that includes `end`, and gives floats by default."""
    result = _progression("range", start, end, step, or_default(dtype), closed=True)
    return created(result, out, device, requires_grad)


def _spaced(op: str, start: Any, stop: Any, num: Int) -> Tensor:
    start, stop, count = _number(start), _number(stop), _C.as_size(num)
    check(op, count >= 0, "num must not be negative", lambda: count)
    steps, step = _C.iota(count, float64), (stop - start) / larger(count - 1, 1)
    is_early = _C.cast(steps < (count + 1) // 2, float64)
    return _from_both_ends(is_early, steps, count - 1, step, start, stop)


@formula
def _from_both_ends(
    is_early: Term, steps: Term, last: Term, step: Term, start: Term, stop: Term
) -> Term:
    """Each half counts from its own end, so that both ends are exact."""
    return T.where(is_early, steps * step + start, (steps - last) * step + stop)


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
    if surely(rows < 0) or surely(columns < 0):
        raise TypeError(f"eye: sizes must not be negative, but got {[rows, columns]}")
    on_diagonal = _C.iota(rows, int64)[:, None] == _C.iota(columns, int64)
    return created(_C.cast(on_diagonal, or_default(dtype)), out, device, requires_grad)


def meshgrid(*args: Any, name: str | None = None, indexing: str | None = None) -> list[Tensor]:
    """Each vector repeated over the grid of all of them. "xy" swaps the first two axes."""
    require_choice("meshgrid", "indexing", indexing, None, "ij", "xy")
    vectors = args[0] if len(args) == 1 and isinstance(args[0], (list, tuple)) else args
    axes = list(builtins.range(len(vectors)))
    if indexing == "xy":
        axes[:2] = axes[1::-1]
    for vector in vectors:
        require_rank("meshgrid", "each tensor", vector, 0, 1)
    shape = [vectors[axis].size for axis in axes]
    return [
        _C.clone(_C.expand(vector[(..., *[None] * (len(axes) - axis - 1))], shape))
        for vector, axis in zip(vectors, axes, strict=True)
    ]


def cartesian_prod(x: Sequence[Tensor], name: str | None = None) -> Tensor:
    """A row for each way to pick one item from each vector. One vector gives a vector."""
    columns = [flat(grid) for grid in meshgrid(x)]
    return columns[0] if len(columns) == 1 else _C.stack(columns, 1)


def combinations(
    x: Tensor, r: int = 2, with_replacement: bool = False, name: str | None = None
) -> Tensor:
    """A row for each choice of `r` items of the vector `x`, in order of position."""
    require_rank("combinations", "x", x, 1, 1)
    if r < 0:
        raise invalid_argument("combinations", f"r must not be negative, but got {r}")
    if r == 0:
        return _C.clone(x[:0])
    check_count("combinations", "r", r)
    # Choices without replacement are those with it from fewer items, spread out by one each.
    gap = 0 if with_replacement else 1
    items = _C.iota(larger(x.shape[0] - gap * (r - 1), 0), int64, x)
    if surely(items.shape[0] == 0):
        return _C.reshape(_C.clone(x[:0]), [0, r])
    chosen = items[:, None]
    for _ in builtins.range(r - 1):
        row, item = _C.unbind(_C.nonzero(chosen[:, -1:] <= items), 1)
        chosen = _C.concat([chosen[row], item[:, None]], 1)
    return x[chosen + _C.iota(r, int64, x) * gap]
