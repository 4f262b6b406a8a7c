"""What a `GradScaler` does in static mode."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle.amp.grad_scaler import GradScaler, step_and_undo
from paddle.framework import _mode
from paddle.optimizer.optimizer import Optimizer
from paddle.static import training
from paddle.static.backward import Named
from paddle.static.program import Update, create_global_var, program_guard, program_of
from paddle.utils import unique_name

Pairs = list[tuple[Tensor, Tensor]]

# The scaler's attributes, and PaddlePaddle's names for those variables.
_STATE = {
    "_scale": "loss_scaling",
    "_found_inf": "find_infinite_scale",
    "_incr_count": "num_good_steps",
    "_decr_count": "num_bad_steps",
}


def declare_state(scaler: GradScaler, loss: Tensor) -> None:
    """Makes the scaler's tensors persistables of the program of `loss`, unless they are already."""
    for attribute, key in _STATE.items():
        if not (tensor := getattr(scaler, attribute)).persistable:
            with _mode.running():
                shape, value = tensor.shape, tensor.item()
            with program_guard(program_of(loss)):
                name = unique_name.generate(key)
                variable = create_global_var(shape, value, tensor.dtype, True, name=name)
            setattr(scaler, attribute, variable)


class ScaledStep(training.OptimizerStep):
    """A step on unscaled gradients that an overflow undoes, then the scale's adjustment."""

    def __init__(self, scaler: GradScaler, optimizer: Optimizer, pairs: Pairs) -> None:
        super().__init__(optimizer, pairs)
        self._scaler = scaler

    def record(self, values: list[Tensor]) -> None:
        *grads, rate = map(_C.clone, values)
        overflowed = self._scaler._divide(grads)
        step = functools.partial(super().record, [*grads, rate])
        step_and_undo(overflowed, self._optimizer, self._params, step)
        self._scaler._adjust([overflowed])


def append_step(
    scaler: GradScaler, optimizer: Optimizer, params_grads: Iterable[tuple[Tensor, Any]]
) -> list[Update]:
    return training.append_step(optimizer, params_grads, functools.partial(ScaledStep, scaler))


def minimize(
    scaler: GradScaler,
    optimizer: Optimizer,
    loss: Tensor,
    startup_program: Any = None,
    parameters: Any = None,
    no_grad_set: Named = None,
) -> tuple[list[Update], Pairs]:
    """`loss` has been scaled already."""
    with program_guard(program_of(loss), startup_program):
        pairs = optimizer.backward(loss, startup_program, parameters, no_grad_set)
        return append_step(scaler, optimizer, pairs), pairs
