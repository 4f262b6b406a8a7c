"""The activations that `act` names, with Paddle 1's defaults."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

from paddle._C import Tensor
from paddle.nn import functional as F
from paddle.static.nn import common

_UNLIKE_TODAY: dict[str, Callable[[Tensor], Tensor]] = {
    "brelu": lambda x: F.hardtanh(x, 0.0, 24.0),
    "hard_sigmoid": lambda x: F.hardsigmoid(x, 0.2),
    "leaky_relu": lambda x: F.leaky_relu(x, 0.02),
    "soft_relu": lambda x: F.softplus(F.hardtanh(x, -40.0, 40.0)),
}


def activate(x: Tensor, act: str | None) -> Tensor:
    if isinstance(act, str) and act in _UNLIKE_TODAY:
        return _UNLIKE_TODAY[act](x)
    return common.activate(x, act)


def with_own_act(function: Callable[..., Tensor]) -> Any:
    """Today's `function`, whose `act` gets its meaning from Paddle 1."""
    signature = inspect.signature(function)

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Tensor:
        bound = signature.bind(*args, **kwargs)
        act = bound.arguments.pop("act", None)
        return activate(function(*bound.args, **bound.kwargs), act)

    return call
