"""Jacobians and Hessians, whose rows are computed when they are first read."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from paddle import _C
from paddle._C import Tensor
from paddle._errors import invalid_argument, wrong_type
from paddle.autograd.backward_mode import Seeds, Tensors, _seed_list, _tensor_list, grad
from paddle.autograd.grad_mode import enable_grad


def gradients(ys: Tensors, xs: Sequence[Tensor], seeds: Seeds = None) -> list[Tensor]:
    """Differentiable gradients, with zeros for an input that the outputs do not depend on."""
    outputs = _tensor_list("grad", "outputs", ys)
    pairs = zip(outputs, _seed_list("grad", outputs, seeds), strict=True)
    found: list[Tensor | None] = [None] * len(xs)
    if live := [pair for pair in pairs if not pair[0].stop_gradient]:
        roots, given = zip(*live, strict=True)
        found = grad(roots, xs, given, create_graph=True, allow_unused=True)
    return [
        _C.full(x.shape, 0, x.dtype, x) if gradient is None else gradient
        for x, gradient in zip(xs, found, strict=True)
    ]


def _on_matrix(operation: Callable[[Any, Any], Any], reflected: bool = False) -> Any:
    def method(self: Jacobian, other: Any) -> Any:
        other = other._matrix() if isinstance(other, Jacobian) else other
        return operation(other, self._matrix()) if reflected else operation(self._matrix(), other)

    return method


class Jacobian:
    """The derivatives of `ys` by `xs`: [M, N], or [batch, M, N].

    Indexing computes the rows that it needs, a backward pass each. Arithmetic and the methods of
    a tensor work on the whole.
    """

    def __init__(self, ys: Tensor, xs: Tensor, is_batched: bool = False) -> None:
        op, lead = type(self).__name__, int(is_batched)
        for name, tensor in (("xs", xs), ("ys", ys)):
            if not lead <= tensor.ndim <= lead + 1:
                raise invalid_argument(
                    op, f"the rank of {name} must be {lead} or {lead + 1}, not {tensor.ndim}"
                )
        if is_batched and ys.shape[0] != xs.shape[0]:
            raise invalid_argument(op, f"batches differ: {list(ys.shape)} and {list(xs.shape)}")
        if xs.stop_gradient:
            raise invalid_argument(op, "xs has stop_gradient=True, so nothing was recorded for it")
        self._ys, self._xs, self._lead = ys, xs, lead
        self._rows: dict[int, Tensor] = {}
        # A batch keeps an axis of size 1 for a scalar.
        absent = [1] * lead
        self.shape = [*ys.shape[:lead], *(ys.shape[lead:] or absent), *(xs.shape[lead:] or absent)]

    def _row(self, index: int) -> Tensor:
        if index not in self._rows:
            with enable_grad():
                y = self._ys[..., index] if self._ys.ndim > self._lead else self._ys
                (row,) = gradients(y, [self._xs])
                self._rows[index] = row[:, None] if self._lead and row.ndim == 1 else row
        return self._rows[index]

    def _stacked(self, rows: Sequence[int]) -> Tensor:
        lead = self._lead
        if not rows:
            shape = [*self.shape[:lead], 0, *self.shape[lead + 1 :]]
            return _C.full(shape, 0, self._xs.dtype, self._xs)
        return _C.stack([self._row(i) for i in rows], lead)

    def _matrix(self) -> Tensor:
        return self._stacked(range(self.shape[self._lead])) if self._ys.ndim else self._row(0)

    def __getitem__(self, index: Any) -> Tensor:
        parts = index if isinstance(index, tuple) else (index,)
        lead = self._lead
        is_plain = all(type(part) in (int, slice) for part in parts)
        if not (is_plain and self._ys.ndim and len(parts) > lead):
            return self._matrix()[index]
        rows = range(self.shape[lead])[parts[lead]]
        matrix = self._stacked([rows] if isinstance(rows, int) else rows)
        return matrix[
            (*parts[:lead], 0 if isinstance(rows, int) else slice(None), *parts[lead + 1 :])
        ]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._matrix(), name)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self._matrix().numpy(), dtype)

    def __neg__(self) -> Tensor:
        return -self._matrix()

    def __repr__(self) -> str:
        return f"{type(self).__name__}(shape={self.shape})"


for _name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul"):
    setattr(Jacobian, f"__{_name}__", _on_matrix(getattr(operator, _name)))
    setattr(Jacobian, f"__r{_name}__", _on_matrix(getattr(operator, _name), reflected=True))
for _name in ("eq", "ne", "lt", "le", "gt", "ge"):
    setattr(Jacobian, f"__{_name}__", _on_matrix(getattr(operator, _name)))


class Hessian(Jacobian):
    """The Jacobian of a gradient."""


def _blocks(kind: type[Jacobian], ys: Any, xs: Any, is_batched: bool) -> Any:
    if isinstance(ys, (list, tuple)):
        return tuple(_blocks(kind, y, xs, is_batched) for y in ys)
    if isinstance(xs, (list, tuple)):
        return tuple(_blocks(kind, ys, x, is_batched) for x in xs)
    for name, value in (("ys", ys), ("xs", xs)):
        if not isinstance(value, Tensor):
            raise wrong_type(kind.__name__, name, "one or more tensors", value)
    return kind(ys, xs, is_batched)


def _is_batched(op: str, batch_axis: int | None) -> bool:
    if batch_axis not in (None, 0):
        raise invalid_argument(op, f"batch_axis must be None or 0, but got {batch_axis}")
    return batch_axis is not None


def jacobian(ys: Tensors, xs: Tensors, batch_axis: int | None = None) -> Any:
    """A `Jacobian`, or for sequences, tuples of them indexed by output and then by input.

    Tensors have at most one axis besides the batch, whose samples must not depend on each other.
    """
    return _blocks(Jacobian, ys, xs, _is_batched("jacobian", batch_axis))


def hessian(ys: Tensor, xs: Tensors, batch_axis: int | None = None) -> Any:
    """The second derivatives of one value, or of one for each sample, laid out as `jacobian`'s."""
    is_batched = _is_batched("hessian", batch_axis)
    if not isinstance(ys, Tensor):
        raise wrong_type("hessian", "ys", "a Tensor", ys)
    if (is_batched and not ys.ndim) or any(size != 1 for size in ys.shape[is_batched:]):
        need = "one value for each sample" if is_batched else "one value"
        raise invalid_argument("hessian", f"ys must be {need}, but its shape is {list(ys.shape)}")
    with enable_grad():
        slopes = gradients(ys, _tensor_list("hessian", "xs", xs))
    return _blocks(Hessian, slopes[0] if isinstance(xs, Tensor) else slopes, xs, is_batched)
