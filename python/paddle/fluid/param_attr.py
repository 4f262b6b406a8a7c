"""The options with which a layer creates a parameter."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from paddle.framework import param_attr


class ParamAttr(param_attr.ParamAttr):
    """`paddle.ParamAttr`, with Paddle 1's defaults."""

    def __init__(
        self,
        name: str | None = None,
        initializer: Callable[..., Any] | None = None,
        learning_rate: float = 1.0,
        regularizer: Any = None,
        trainable: bool = True,
        do_model_average: bool = False,
    ) -> None:
        super().__init__(name, initializer, learning_rate, regularizer, trainable, do_model_average)
