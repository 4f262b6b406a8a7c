"""Exponential moving averages of a program's parameters."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle.framework import _mode
from paddle.static.program import Update, create_global_var, default_main_program, require_static
from paddle.static.scope import global_scope
from paddle.static.variable import value_of
from paddle.utils import unique_name


class ExponentialMovingAverage(Update):
    """Averages each trainable parameter of the default main program over the runs.

    With a variable `thres_steps`, the decay is at most (1 + steps) / (10 + steps).
    """

    def __init__(
        self, decay: float = 0.999, thres_steps: Tensor | None = None, name: str | None = None
    ) -> None:
        require_static("ExponentialMovingAverage")
        self._decay = decay
        self.operands = [] if thres_steps is None else [thres_steps]
        self._averages = {
            param: self._new_variable(f"{name or ''}{param.name}_ema", param.shape, param.dtype)
            for param in default_main_program().all_parameters()
            if param.trainable and param.do_model_average is not False
        }
        # The same average of ones, which undoes the bias of starting at zero.
        self._weight = self._new_variable(f"{name or ''}ema_weight", [], "float64")
        self._originals: dict[Tensor, Tensor] = {}

    @staticmethod
    def _new_variable(key: str, shape: list[int], dtype: Any) -> Tensor:
        return create_global_var(shape, 0, dtype, True, name=unique_name.generate(key))

    def update(self) -> None:
        """Makes each run of the default main program end by moving the averages."""
        default_main_program()._updates.append(self)

    def record(self, values: list[Tensor]) -> None:
        decay = _C.full([], self._decay, "float64", self._weight)
        for value in values:
            steps = _C.cast(_C.reshape(value, []), "float64")
            decay = _C.minimum(decay, (1 + steps) / (10 + steps))
        _C.assign_(self._weight, self._weight * decay + (1 - decay))
        for param, average in self._averages.items():
            _C.lerp_(average, param, _C.cast(1 - decay, param.dtype))

    @contextlib.contextmanager
    def apply(self, executor: Any, need_restore: bool = True) -> Iterator[None]:
        """Within the block, the parameters in the global scope are their averages."""
        op, scope = "ExponentialMovingAverage.apply", global_scope()
        with _mode.running():
            self._originals.clear()
            weight = float(value_of(self._weight, scope, op))
            for param, average in self._averages.items() if weight else ():
                value = value_of(param, scope, op).detach()
                self._originals[value] = _C.clone(value)
                _C.assign_(value, value_of(average, scope, op) / weight)
        try:
            yield
        finally:
            if need_restore:
                self.restore(executor)

    def restore(self, executor: Any) -> None:
        """Puts back the values that `apply` replaced."""
        with _mode.running():
            for value, original in self._originals.items():
                _C.assign_(value, original)
        self._originals.clear()
