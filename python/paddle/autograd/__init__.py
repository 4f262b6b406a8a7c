"""Reverse-mode differentiation."""

from typing import TYPE_CHECKING

from paddle._lazy import lazy_attributes
from paddle.autograd.backward_mode import backward, grad
from paddle.autograd.grad_mode import enable_grad, is_grad_enabled, no_grad, set_grad_enabled
from paddle.autograd.py_layer import PyLayer, PyLayerContext

if TYPE_CHECKING:
    from paddle.autograd.autograd import hessian, jacobian
    from paddle.autograd.saved_tensors import saved_tensors_hooks

Function = PyLayer

__all__ = [
    "Function",
    "PyLayer",
    "PyLayerContext",
    "backward",
    "enable_grad",
    "grad",
    "hessian",
    "is_grad_enabled",
    "jacobian",
    "no_grad",
    "saved_tensors_hooks",
    "set_grad_enabled",
]

__getattr__, __dir__ = lazy_attributes(
    __name__,
    ["autograd"],
    {
        **dict.fromkeys(["hessian", "jacobian"], "paddle.autograd.autograd"),
        "saved_tensors_hooks": "paddle.autograd.saved_tensors",
    },
)
