"""Products of a function's Jacobian with a vector."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle.autograd import enable_grad
from paddle.autograd.autograd import gradients
from paddle.autograd.backward_mode import Tensors, _tensor_list


def _evaluate(op: str, func: Callable[..., Any], xs: Tensors) -> tuple[list[Tensor], Any]:
    """Gives each input an identity of its own, so that one tensor may be passed twice."""
    inputs = [
        x.detach().requires_grad_() if x.stop_gradient else _C.clone(x)
        for x in _tensor_list(op, "xs", xs)
    ]
    return inputs, func(*inputs)


def _shaped_as(model: Any, tensors: Sequence[Tensor]) -> Any:
    return tensors[0] if isinstance(model, Tensor) else tuple(tensors)


def vjp(func: Callable[..., Any], xs: Tensors, v: Tensors | None = None) -> tuple[Any, Any]:
    """`func(*xs)`, and `v` (ones by default) times its Jacobian."""
    with enable_grad():
        inputs, ys = _evaluate("vjp", func, xs)
        return ys, _shaped_as(xs, gradients(ys, inputs, v))


def jvp(func: Callable[..., Any], xs: Tensors, v: Tensors | None = None) -> tuple[Any, Any]:
    """`func(*xs)`, and its Jacobian times `v` (ones by default)."""
    with enable_grad():
        inputs, ys = _evaluate("jvp", func, xs)
        # A backward pass is linear in its seeds, so its own backward pass is the forward product.
        outputs = _tensor_list("jvp", "the result", ys)
        seeds = [_C.full(y.shape, 0, y.dtype, y).requires_grad_() for y in outputs]
        return ys, _shaped_as(ys, gradients(gradients(outputs, inputs, seeds), seeds, v))
