"""Any number of tensors, kept in a fixed number of them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from paddle import _C
from paddle._C import Dim, Tensor
from paddle.tensor._support import along


def size_key(size: Any) -> Any:
    """Equal for sizes that are certainly equal. Comparing Dims would add to the program."""
    return tuple(map(size_key, size.expression())) if isinstance(size, Dim) else size


def newest_symbol(size: Any) -> float:
    """The number of the last symbol made among those in `size`."""
    if not isinstance(size, Dim):
        return -math.inf
    kind, *operands = size.expression()
    return operands[0] if kind == "symbol" else max(map(newest_symbol, operands))


@dataclass(frozen=True, eq=False)
class Rows:
    """Items of one shape are stacked in `data`. Those that may differ along `axis` are joined
    along it instead, and `bounds` has 0 and then where each ends."""

    data: Tensor
    bounds: Tensor | None = None
    axis: int | None = None

    @staticmethod
    def of(item: Tensor) -> Rows:
        return Rows(item[None])

    def count(self) -> Any:
        return self.data.shape[0] if self.bounds is None else self.bounds.shape[0] - 1

    def item_shape(self) -> list[Any]:
        """With None for the size that differs."""
        if self.axis is None:
            return list(self.data.shape)[1:]
        return [None if axis == self.axis else size for axis, size in enumerate(self.data.shape)]

    def joined_along(self, axis: int | None) -> Rows:
        if axis is None or axis == self.axis:
            return self
        rows = self.stacked()
        bounds = _C.iota(rows.shape[0] + 1, "int64", "cpu") * rows.shape[axis + 1]
        return Rows(_C.flatten(_move_axis(rows, 0, axis), axis, axis + 1), bounds, axis)

    def stacked(self, axis: int = 0) -> Tensor:
        if self.bounds is None or self.axis is None:
            return _move_axis(self.data, 0, axis)
        sizes = self.bounds[1:] - self.bounds[:-1]
        _C.require((sizes == sizes[:1]).all(), "the tensors of this list differ in shape")
        shape = list(self.data.shape)
        shape[self.axis : self.axis + 1] = self.count(), _C.as_size(sizes[:1].sum())
        return _move_axis(_C.reshape(self.data, shape), self.axis, axis)

    def followed_by(self, other: Rows, axis: int | None) -> Rows:
        a, b = self.joined_along(axis), other.joined_along(axis)
        data = _C.concat([a.data, b.data], axis or 0)
        if a.bounds is None or b.bounds is None:
            return Rows(data)
        return Rows(data, _C.concat([a.bounds, b.bounds[1:] + a.bounds[-1]], 0), axis)

    def __getitem__(self, index: Any) -> Tensor:
        if self.bounds is None or self.axis is None:
            return self.data[index]
        start, stop = self.bounds[:-1][index], self.bounds[1:][index]
        return along(self.data, self.axis, slice(_C.as_size(start), _C.as_size(stop)))

    def to_list(self) -> list[Tensor]:
        return [self[index] for index in range(self.count())]


def _move_axis(x: Tensor, source: int, target: int) -> Tensor:
    order = [axis for axis in range(x.ndim) if axis != source]
    order.insert(target, source)
    return x if source == target else _C.transpose(x, order)


def varying_axis(shapes: Sequence[Sequence[Any]], first_symbol: float = math.inf) -> int | None:
    """The axis along which items of these shapes are likeliest to differ, or None if they cannot.
    ValueError if they surely differ along two. The program checks the others when it runs."""
    doubts = {}
    for axis, sizes in enumerate(zip(*shapes, strict=True)):
        differs = len({size for size in sizes if isinstance(size, int)}) > 1
        is_inner = [newest_symbol(size) > first_symbol for size in sizes]
        if differs or all(is_inner) or any(size is None for size in sizes):
            doubts[axis] = math.inf
        elif len(set(map(size_key, sizes))) > 1:
            doubts[axis] = max(map(newest_symbol, sizes))
    if [*doubts.values()].count(math.inf) > 1:
        raise ValueError("the items differ along more than one axis")
    return max(doubts, key=doubts.__getitem__, default=None)
