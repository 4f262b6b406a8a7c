"""`if` and `while`. A saved variable may differ in type between paths, and ours cannot."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle.framework.dtype import bool as bool_
from paddle.framework.dtype import int64
from paddle.jit._control_rows import Rows, newest_symbol, size_key, varying_axis
from paddle.jit.upstream.values import Known, TensorArray, Value, as_tensor


@dataclass(eq=False, repr=False)
class Body:
    """A block, as a function of its arguments."""

    run: Callable[..., list[Value]]
    reads_argument: Sequence[bool]


def _decided(condition: Value) -> bool | None:
    if isinstance(condition, Known) and isinstance(condition.items[0], int | float):
        return bool(condition.items[0])
    return None


def _truth(condition: Value) -> Tensor:
    return _C.cast(_C.reshape(as_tensor(condition), ()), bool_)


def _parts(value: Value) -> list[Tensor]:
    """The tensors that carry it out of a region."""
    if value is None or (isinstance(value, TensorArray) and value.is_empty):
        return []
    if not isinstance(value, TensorArray):
        return [as_tensor(value)]
    rows = value.rows()
    return [rows.data] if rows.bounds is None else [rows.data, rows.bounds]


def _rebuilt(like: Value, parts: Iterator[Tensor]) -> Value:
    if not isinstance(like, TensorArray):
        return None if like is None else next(parts)
    if like.packed is None:
        return like
    data, axis = next(parts), like.packed.axis
    return TensorArray(packed=Rows(data, None if axis is None else next(parts), axis))


def _packed(value: Value) -> Value:
    if isinstance(value, TensorArray) and value.items:
        return TensorArray(packed=value.rows())
    return value


def _typed(value: Value) -> Any:
    """Something with its shape and dtype, which adds nothing to a capture."""
    return value if isinstance(value, Known) else as_tensor(value)


def _conformed_array(value: TensorArray, other: TensorArray, first_symbol: float) -> TensorArray:
    if other.packed is None:
        return value
    shape, dtype = other.packed.item_shape(), other.packed.data.dtype
    if value.packed is not None:
        axis = varying_axis([value.packed.item_shape(), shape], first_symbol)
        rows = value.packed.joined_along(axis)
        return value if rows is value.packed else TensorArray(packed=rows)
    if (axis := varying_axis([shape], first_symbol)) is None:
        return TensorArray(packed=Rows(_C.full([0, *shape], 0, dtype)))
    shape[axis] = 0
    return TensorArray(packed=Rows(_C.full(shape, 0, dtype), _C.full([1], 0, int64, "cpu"), axis))


def _conformed(value: Value, other: Value, first_symbol: float, is_read: bool) -> Value:
    """`value`, with the rank and dtype of `other` if it is a stand-in or has one element.

    A variable that only some paths assign is saved with no value on the rest, or with a constant.
    Sizes newer than `first_symbol` belong to the other's region.
    """
    if isinstance(other, TensorArray) or isinstance(value, TensorArray):
        arrays = [x if isinstance(x, TensorArray) else TensorArray() for x in (value, other)]
        return _conformed_array(arrays[0], arrays[1], first_symbol)
    if other is None:
        return value
    like = _typed(other)
    if value is not None:
        given = _typed(value)
        if (given.ndim, given.dtype) == (like.ndim, like.dtype):
            return value
        if any(size_key(size) != 1 for size in given.shape):
            return _C.cast(as_tensor(value), like.dtype)
    if value is None or (isinstance(value, Known) and not is_read):
        shape = [1 if newest_symbol(size) > first_symbol else size for size in like.shape]
        filling = 0 if value is None else value.items[0]
        return _C.cast(
            _C.full(shape, filling, like.dtype if value is None else value.dtype), like.dtype
        )
    return _C.cast(_C.reshape(as_tensor(value), [1] * like.ndim), like.dtype)


def _standing(value: Value) -> tuple[bool, bool, int]:
    """Of the values of two branches, the one with the lower standing takes the other's type."""
    if value is None or isinstance(value, TensorArray):
        return value is not None, False, 0
    return True, not isinstance(value, Known), _typed(value).ndim


def branch(if_true: Body, if_false: Body, condition: Value) -> list[Value]:
    if (decision := _decided(condition)) is not None:
        return (if_true if decision else if_false).run()
    condition, first_symbol = _truth(condition), newest_symbol(_C.Dim())
    captures, sides = [], []
    for body in (if_true, if_false):
        with _C.Capture(True) as capture:
            sides.append([_packed(value) for value in body.run()])
        captures.append(capture)
    for i, pair in enumerate(zip(*sides, strict=True)):
        for side in sorted((0, 1), key=lambda side, pair=pair: _standing(pair[side])):  # type: ignore[misc]
            with captures[side]:
                sides[side][i] = _conformed(sides[side][i], sides[1 - side][i], first_symbol, False)
    regions = []
    for capture, results in zip(captures, sides, strict=True):
        with capture:
            outputs = [part for value in results for part in _parts(value)]
        regions.append(capture.finish(outputs))
    parts = iter(_C.cond(condition, *regions))
    return [_rebuilt(value, parts) for value in sides[0]]


def loop(body: Body, condition: Value, *first_values: Value) -> list[Value]:
    """Traces the body until it gives back the types that it takes."""
    if _decided(condition) is False:
        return list(first_values)
    condition, values = _truth(condition), [_packed(value) for value in first_values]
    first_symbol = newest_symbol(_C.Dim())
    varying: set[tuple[int, int]] = set()  # Each is the position of a part, and an axis.
    while True:
        initial = [part for value in values for part in _parts(value)]
        with _C.Capture(True) as capture:
            inputs = []
            for i, x in enumerate(initial):
                shape = [None if (i, a) in varying else size for a, size in enumerate(x.shape)]
                inputs.append(capture.input(shape, x.dtype, x, "float" not in str(x.dtype)))
            parts = iter(inputs)
            again, *results = map(_packed, body.run(*(_rebuilt(v, parts) for v in values)))
        pairs = zip(values, results, body.reads_argument, strict=True)
        conformed = [_conformed(old, new, first_symbol, is_read) for old, new, is_read in pairs]
        if any(new is not old for new, old in zip(conformed, values, strict=True)):
            values, varying = conformed, set()
            continue
        with capture:
            results = [_conformed(*pair, first_symbol, True) for pair in zip(results, values)]  # noqa: B905
            outputs = [_truth(again), *(part for value in results for part in _parts(value))]
        changing = {
            (i, axis)
            for i, (x, y) in enumerate(zip(inputs, outputs[1:], strict=True))
            for axis, (old, new) in enumerate(zip(x.shape, y.shape, strict=True))
            if size_key(old) != size_key(new)
        }
        if changing <= varying:
            parts = iter(_C.while_loop(condition, initial, capture.finish(outputs)))
            return [_rebuilt(value, parts) for value in values]
        varying |= changing
