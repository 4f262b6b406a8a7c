"""Stand-ins for Python values that are known only when the program runs."""

from __future__ import annotations

import enum
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NoReturn, TypeAlias

from paddle import _C
from paddle._C import CaptureError, Dim, Tensor
from paddle._errors import invalid_argument
from paddle.framework.dtype import COMPLEXES, FLOATS
from paddle.framework.dtype import bool as bool_
from paddle.jit._control_rows import Rows, varying_axis
from paddle.tensor._support import normalize_axis

# A Python bool, or a captured 0-D bool tensor.
Truth: TypeAlias = bool | Tensor

NUMBER_DTYPES = {bool: "bool", int: "int64", float: "float64", complex: "complex128"}


class Missing(enum.Enum):
    UNBOUND = enum.auto()
    UNUSED = enum.auto()  # Nothing reads it on this path, so any value will do.

    def __bool__(self) -> NoReturn:
        raise CaptureError("a variable that seemed to be unused after a tensor condition is read")


UNBOUND, UNUSED = Missing.UNBOUND, Missing.UNUSED


def is_symbolic(value: object) -> bool:
    return isinstance(value, Dim) or (isinstance(value, Tensor) and _C.is_captured(value))


def only_element(x: Tensor, op: str) -> Tensor:
    if any(isinstance(size, int) and size != 1 for size in x.shape):
        raise invalid_argument(op, f"the tensor must have one element, but has shape {x.shape}")
    return _C.reshape(x, []) if x.ndim else x


def truth(value: Any) -> Truth:
    """`bool(value)`, as a tensor if that is not known yet."""
    if isinstance(value, GrowingList):
        value = value.length()
    if not is_symbolic(value):
        return bool(value)
    if isinstance(value, Dim):
        return value != 0
    value = only_element(value, "bool")
    return value if value.dtype is bool_ else value != 0


def negation(value: Truth) -> Truth:
    return not value if isinstance(value, bool) else _C.logical_not(value)


def none_of(values: Iterable[Truth]) -> Truth:
    result: Truth = True
    for value in values:
        result = conjunction(result, negation(value))
    return result


def conjunction(a: Truth, b: Truth) -> Truth:
    if isinstance(a, bool):
        return a and b
    return b and a if isinstance(b, bool) else _C.logical_and(a, b)


def element_type(x: Tensor) -> type:
    """The Python type of its elements."""
    if x.dtype is bool_:
        return bool
    return float if x.dtype in FLOATS else complex if x.dtype in COMPLEXES else int


def number_type(value: object) -> type | None:
    """The type of Python number that `value` is, or stands for."""
    if isinstance(value, Tensor):
        return element_type(value) if value._is_number() else None
    if isinstance(value, Dim):
        return int
    return next((kind for kind in NUMBER_DTYPES if isinstance(value, kind)), None)


def as_number(x: Tensor, kind: type) -> Any:
    """A 0-D tensor as a Python number. Integers are Dims, so that they index as ints do."""
    x = _C.cast(x, NUMBER_DTYPES[kind])
    return _C.as_size(x) if kind is int else _C.number(x)


@dataclass(eq=False)
class PartlyBound:
    """The value of a local variable that only some paths assign."""

    name: str
    value: Any
    is_bound: Truth

    def read(self) -> Any:
        if isinstance(self.is_bound, Tensor):
            _C.require(self.is_bound, f"local variable {self.name!r} is read before it is assigned")
        return self.value


class GrowingList:
    """A list of tensors whose length is known only when the program runs.

    `rows` has copies of them, so `sources` keeps each item with its version, to notice a write
    that the copy would miss.
    """

    def __init__(self, name: str, rows: Rows, sources: list[tuple[Tensor, int]]) -> None:
        self.name, self.rows, self.sources = name, rows, sources

    def refuse(self, action: str) -> NoReturn:
        raise CaptureError(
            f"the length of the list {self.name} depends on a tensor, so it cannot {action}; "
            "use append, len, an index, paddle.stack or paddle.concat"
        )

    def append(self, item: Tensor) -> None:
        if not isinstance(item, Tensor) or item.dtype is not self.rows.data.dtype:
            self.refuse("take an item of another type")
        try:
            axis = varying_axis([self.rows.item_shape(), item.shape])
        except ValueError:
            self.refuse("take items that differ in rank or along two axes")
        self.rows = self.rows.followed_by(Rows.of(item), axis)
        self.sources.append((item, item.inplace_version))

    def extend(self, items: Any) -> None:
        for item in items:
            self.append(item)

    def __iadd__(self, items: Any) -> GrowingList:
        self.extend(items)
        return self

    def __add__(self, items: Any) -> GrowingList:
        return self.copy().__iadd__(items)

    def copy(self) -> GrowingList:
        return GrowingList(self.name, self.rows, self.sources)

    def length(self) -> Any:
        return self.rows.count()

    def current_rows(self) -> Rows:
        if any(item.inplace_version != version for item, version in self.sources):
            self.refuse("follow an in-place write to one of its items")
        return self.rows

    def __getitem__(self, index: Any) -> Any:
        rows = self.current_rows()
        if isinstance(index, slice):
            if rows.axis is not None:
                self.refuse("be sliced while its items may differ in shape")
            return GrowingList(self.name, Rows(rows.data[index]), self.sources)
        item = _C.clone(rows[_C.as_size(index)])
        self.sources.append((item, item.inplace_version))
        return item

    def reader(self) -> Callable[[Any], Tensor]:
        """Indexing for a loop, which has taken the length already."""
        rows = self.rows
        return lambda index: self[index] if self.rows is rows else self.refuse("grow as it is read")

    def stack(self, axis: int) -> Tensor:
        axis = normalize_axis("stack", axis, len(self.rows.item_shape()) + 1)
        return _C.clone(self._filled_rows("stack").stacked(axis))

    def concat(self, axis: int) -> Tensor:
        if not (rank := len(self.rows.item_shape())):
            raise invalid_argument("concat", "0-D tensors have no axis to join along")
        axis = normalize_axis("concat", axis, rank)
        return _C.clone(self._filled_rows("concat").joined_along(axis).data)

    def _filled_rows(self, op: str) -> Rows:
        _C.require(_C.number(self.length() > 0), f"{op}: the list {self.name} is empty")
        return self.current_rows()

    def __getattr__(self, name: str) -> Any:
        if hasattr(list, name):
            self.refuse(f"use {name}()")
        raise AttributeError(f"'list' object has no attribute {name!r}")

    def _refuse_python(self, *arguments: object) -> NoReturn:
        self.refuse("be used as a Python list")

    __iter__ = __len__ = __setitem__ = __delitem__ = __radd__ = __mul__ = _refuse_python
    __eq__ = __ne__ = _refuse_python
    __hash__ = object.__hash__
