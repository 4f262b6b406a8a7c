"""Symbolic sizes as arithmetic on shapes, and the operators that take sizes."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import Any

from paddle.onnx._graph import Graph, Inexpressible, Shape, Value

Size = Any  # an int or a Dim

_FAR = 2**63 - 1  # Slice clamps this to the end of an axis


def same(a: Size, b: Size) -> bool:
    """Whether two sizes are certain to be equal."""
    difference = a - b
    return isinstance(difference, int) and difference == 0


def same_shape(a: Shape, b: Shape) -> bool:
    return len(a) == len(b) and all(map(same, a, b))


def is_static(sizes: Iterable[Size]) -> bool:
    return all(isinstance(size, int) for size in sizes)


def is_empty(shape: Shape) -> bool:
    return any(same(size, 0) for size in shape)


def symbol_of(size: Size) -> int | None:
    """The number of a symbol that stands alone."""
    if isinstance(size, int):
        return None
    kind, *operands = size.expression()
    return operands[0] if kind == "symbol" else None


def symbols_in(sizes: Iterable[Size]) -> list[Size]:
    """Each symbol that the sizes are made of, once."""
    found: dict[int | None, Size] = {}
    for size in sizes:
        if not isinstance(size, int):
            parts = [size] if symbol_of(size) is not None else symbols_in(size.expression()[1:])
            found |= {symbol_of(part): part for part in parts}
    return list(found.values())


def with_size(shape: Shape, axis: int, size: Size) -> list[Size]:
    return [*shape[:axis], size, *shape[axis + 1 :]]


def broadcast_shape(operands: Sequence[Any]) -> list[Size]:
    """For the values of either exporter."""
    shape = [1] * max(x.rank for x in operands)
    for x in operands:
        for back, size in enumerate(reversed(x.shape), 1):
            if same(shape[-back], 1) or (isinstance(size, int) and size != 1):
                shape[-back] = size
    return shape


def unit_axes(longer: Shape, shorter: Shape) -> list[int] | None:
    """The axes of size 1 that turn one shape into the other, if there are such."""
    axes, rest = [], list(shorter)
    for axis, size in enumerate(longer):
        if rest and same(size, rest[0]):
            rest.pop(0)
        elif same(size, 1):
            axes.append(axis)
        else:
            return None
    return None if rest else axes


def _flattened_at(shape: Shape, rows: Size) -> int | None:
    return next((i for i in range(len(shape)) if same(math.prod(shape[:i]), rows)), None)


class Sizes:
    """The symbols of one program or region. In the graph a size is an int64 vector of one item."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._symbols: dict[int, Value] = {}
        self._used: set[int] = set()

    def bind(self, size: Size, value: Value) -> None:
        if (symbol := symbol_of(size)) is not None:
            self._symbols.setdefault(symbol, value)

    def read_from(self, x: Value) -> None:
        """Binds the new symbols that stand alone in the shape of `x`."""
        for axis, size in enumerate(x.shape):
            symbol = symbol_of(size)
            if symbol is not None and symbol not in self._symbols:
                self._symbols[symbol] = x.op("Shape", dtype="int64").op("Gather", [axis])

    def has_used(self, size: Size) -> bool:
        """Whether the value of any symbol in `size` has been asked for."""
        if isinstance(size, int):
            return False
        kind, *operands = size.expression()
        return operands[0] in self._used if kind == "symbol" else any(map(self.has_used, operands))

    def item(self, size: Size) -> Value:
        if isinstance(size, int):
            return self.graph.constant([size])
        kind, *operands = size.expression()
        if kind == "symbol":
            if operands[0] not in self._symbols:
                raise Inexpressible("no input gives one of its sizes")
            self._used.add(operands[0])
            return self._symbols[operands[0]]
        a, b = map(self.item, operands)
        if kind == "floordiv":
            return (a - a % b) / b
        return {"add": Value.__add__, "mul": Value.__mul__, "min": Value.minimum}[kind](a, b)

    def scalar(self, size: Size) -> Value:
        return self.graph.constant(size) if isinstance(size, int) else self.item(size).squeeze(0)

    def vector(self, sizes: Shape) -> Value:
        if is_static(sizes):
            return self.graph.constant(sizes)
        pieces: list[Value] = []
        for known, group in itertools.groupby(sizes, lambda size: isinstance(size, int)):
            run = list(group)
            pieces += [self.graph.constant(run)] if known else map(self.item, run)
        return self.graph.concat(pieces, 0)

    def count_to(self, count: Size) -> Value:
        return self.graph.constant(0).op("Range", self.scalar(count), 1).shaped([count])

    def expand(self, x: Value, shape: Shape) -> Value:
        if x.known_shape is not None and same_shape(x.shape, shape):
            return x
        return x.op("Expand", self.vector(shape)).shaped(shape)

    def full(self, shape: Shape, number: float, dtype: str) -> Value:
        return self.expand(self.graph.constant(number, dtype), shape)

    def reshape(self, x: Value, shape: Shape) -> Value:
        """In a form that needs no size at run time, where there is one."""
        if (axes := unit_axes(shape, x.shape)) is not None:
            return x.unsqueeze(*axes).shaped(shape)
        if (axes := unit_axes(x.shape, shape)) is not None:
            return x.squeeze(*axes).shaped(shape)
        if is_empty(shape):
            return self.full(shape, 0, x.dtype)
        unknown = [axis for axis, size in enumerate(shape) if not isinstance(size, int)]
        if len(unknown) <= 1:
            filler = -1
        elif all(axis < x.rank and same(shape[axis], x.shape[axis]) for axis in unknown):
            filler = 0
        elif len(shape) == 2 and (axis := _flattened_at(x.shape, shape[0])) is not None:
            return x.op("Flatten", axis=axis).shaped(shape)
        else:
            zero_is_a_size = {"allowzero": 1} if self.graph.opset >= 14 else {}
            return x.op("Reshape", self.vector(shape), **zero_is_a_size).shaped(shape)
        written = [filler if axis in unknown else size for axis, size in enumerate(shape)]
        return x.op("Reshape", written).shaped(shape)

    def slice(self, x: Value, ranges: dict[int, tuple[Size, Size, int]]) -> Value:
        """`ranges` holds a start, a count and a step for some axes."""
        shape = list(x.shape)
        cuts, flips = [], []
        for axis, (start, count, step) in ranges.items():
            size, shape[axis] = shape[axis], count
            if step < 0:
                # Slice would take an end of -1 for the last position.
                flips.append((-1, -_FAR, axis, -1))
                start, end, step = start + (count - 1) * step, start + 1, -step
            else:
                end = start + count * step
            if not (same(start, 0) and same(count, size)):
                cuts.append((_bound(start, size), _bound(end, size), axis, step))
        for rows in filter(None, (cuts, flips)):
            x = x.op("Slice", *map(self.vector, zip(*rows, strict=True)))
        return x.shaped(shape)

    def narrow(self, x: Value, axis: int, start: Size, count: Size) -> Value:
        return self.slice(x, {axis: (start, count, 1)})


def _bound(position: Size, size: Size) -> Size:
    """A position, counted from the end if that makes it a constant."""
    from_end = position - size
    if isinstance(position, int) or not isinstance(from_end, int):
        return position
    return from_end if from_end < 0 else _FAR
