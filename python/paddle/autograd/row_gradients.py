"""Gradients of sparse embeddings, kept as the rows that were looked up.

A table's gradient is the `_dense_grad` that the core keeps, plus its rows here. Code that can work
on rows asks for `rows_of`. For all other code, `Parameter.grad` first adds them to the dense one.
"""

from __future__ import annotations

import threading
import weakref
from collections.abc import Iterable, Sequence
from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle.autograd.backward_mode import calls
from paddle.framework.dtype import HALVES, float32, int64

# Row numbers, and a row of values for each.
Rows = tuple[Tensor, Tensor]

# Merging now and then bounds the memory that accumulation takes.
_MAX_PARTS = 64


class _Table:
    def __init__(self, weight: Tensor) -> None:
        key, forget = id(weight), tables.pop
        self.weight = weakref.ref(weight, lambda _: forget(key, None))
        # The first has no row twice. No parts is no gradient, and a part without rows is zeros.
        self.parts: list[Rows] = []


# By the id of the parameter. It is empty unless a program has sparse embeddings.
tables: dict[int, _Table] = {}
_lock = threading.RLock()


def merged(parts: list[Rows]) -> Rows:
    """One part, with the sum of each row's values."""
    ids, values = (_C.concat(column, 0) for column in zip(*parts, strict=True))
    distinct, places = ids.unique(return_inverse=True)
    wide = _C.cast(values, float32) if values.dtype in HALVES else values
    zeros = _C.full((distinct.shape[0], values.shape[1]), 0, wide.dtype, values)
    return distinct, _C.cast(_C.put(zeros, wide, (places,), 0, True, "embedding"), values.dtype)


def _add(weight: Tensor, ids: Tensor, values: Tensor) -> None:
    with _lock:
        if id(weight) not in tables:
            tables[id(weight)] = _Table(weight)
        parts = tables[id(weight)].parts
        if parts and parts[0][0].shape[0] and len(parts) < _MAX_PARTS:
            parts.append((_C.clone(ids), _C.clone(values)))
        else:
            parts[:] = [merged([*parts, (ids, values)])]


def look_up(x: Tensor, weight: Tensor) -> Tensor:
    """The rows of a parameter that `x` names, whose gradient will come back to it as rows."""

    def backward(grads: Sequence[Any], saved: Sequence[Any]) -> list[Tensor | None]:
        ids = _C.cast(_C.flatten(saved[0], 0, -1), int64)
        dtype = _C.gradient_dtype(weight)
        values = _C.reshape(_C.cast(grads[0], dtype), (ids.shape[0], weight.shape[1]))
        if calls.in_grad or _C.current_capture() or "_has_had_hook" in vars(weight):
            zeros = _C.full(weight.shape, 0, dtype, values)
            return [_C.put(zeros, values, (ids,), 0, True, "embedding")]
        _add(weight, _C.transfer(ids, weight), _C.transfer(values, weight))
        return [None]

    rows = _C.take(weight.detach(), (x,), 0, "embedding")
    return _C.record_function("embedding", [weight], [rows], [x], backward)[0]


def _parts(weight: Tensor) -> list[Rows]:
    """Under a capture there are none: see `release`."""
    table = tables.get(id(weight))
    return table.parts if table and not _C.current_capture() else []


def rows_of(weight: Tensor) -> Rows | None:
    """The whole gradient, with no row twice, or None unless it is all in rows."""
    if not (parts := _parts(weight)) or weight._dense_grad is not None:
        return None
    with _lock:
        if len(parts) > 1:
            parts[:] = [merged(parts)]
        return parts[0]


def stored_values(weight: Tensor) -> Tensor | None:
    """The gradient, perhaps without rows of zeros. Writing into it changes the gradient."""
    rows = rows_of(weight)
    return weight.grad if rows is None else rows[1]


def densify(weight: Tensor) -> None:
    """Moves the rows into the dense gradient."""
    with _lock:
        if not (parts := _parts(weight)):
            return
        ids, values = merged(parts)
        if weight._dense_grad is None:
            weight._dense_grad = _C.expand(_C.full((), 0, weight.dtype, weight), weight.shape)
        dense = weight._dense_grad
        dense[ids] = dense[ids] + values
        parts.clear()


def discard(weight: Tensor) -> None:
    _parts(weight).clear()


def release(tensors: Iterable[Any] | None = None) -> None:
    """Leaves the gradients of these tensors, or of all, to the core, where programs look."""
    if not _C.current_capture():
        for key in list(tables) if tensors is None else map(id, tensors):
            if key in tables and (weight := tables[key].weight()) is not None:
                densify(weight)
                tables.pop(key, None)


def clear_grads(tensors: Sequence[Tensor], set_to_zero: bool) -> None:
    """Sets gradients to zeros or to None. The zeros of a table are no rows."""
    if not tables or _C.current_capture():
        _C.clear_grads(tensors, set_to_zero)
        return
    sparse = [x for x in tensors if id(x) in tables]
    zeroed = [x for x in sparse if set_to_zero and (_parts(x) or x._dense_grad is not None)]
    _C.clear_grads(tensors, set_to_zero)
    _C.clear_grads(sparse, False)
    for weight in sparse:
        discard(weight)
    for weight in zeroed:
        no_rows = _C.full([0, weight.shape[1]], 0, _C.gradient_dtype(weight), weight)
        _parts(weight).append((_C.full([0], 0, int64, weight), no_rows))
