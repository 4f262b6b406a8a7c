"""What an optimizer does in static mode: it adds an update to the default main program."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle.framework import _mode
from paddle.framework.dtype import float32, float64
from paddle.optimizer._checkpoint import MASTER
from paddle.optimizer.lr import LRScheduler
from paddle.optimizer.optimizer import Optimizer
from paddle.static.backward import Named, parameter_gradients
from paddle.static.program import Update, declare, default_main_program, program_guard, program_of
from paddle.static.scope import DenseTensor, Scope, global_scope
from paddle.static.variable import Persistable, store_values, value_of
from paddle.utils import unique_name


class OptimizerStep(Update):
    """`optimizer.apply_gradients`, at the learning rate that each run finds."""

    def __init__(self, optimizer: Optimizer, pairs: list[tuple[Tensor, Tensor]]) -> None:
        self._optimizer = optimizer
        self._params = [param for param, _ in pairs]
        self.operands = [grad for _, grad in pairs]
        self._last: Any = optimizer.get_lr()
        self._rate = None if isinstance(self._last, Tensor) else self._declare_rate()
        self.operands.append(self._last if self._rate is None else self._rate)

    def _declare_rate(self) -> Persistable:
        dtype = float64 if any(param.dtype is float64 for param in self._params) else float32
        with _mode.running():
            data = _C.full([], 0, dtype, "cpu")
        variable = Persistable.like(data, unique_name.generate("learning_rate"))
        return declare(variable, lambda tensor: _C.assign_(tensor, self._optimizer.get_lr()))

    def record(self, values: list[Tensor]) -> None:
        rate = _C.transfer(_C.cast(_C.reshape(values.pop(), []), float64), "cpu")
        self._optimizer._apply_at(rate, zip(self._params, values, strict=True))

    def prepare(self, scope: Scope) -> None:
        """A fixed rate is written only when it changes, so that the scope's can be set too."""
        if self._rate is not None:
            rate = self._optimizer.get_lr()
            if rate != self._last or isinstance(self._optimizer._learning_rate, LRScheduler):
                _C.assign_(value_of(self._rate, scope, "Executor.run"), rate)
                self._last = rate


def backward(loss: Tensor, parameters: Named, no_grad_set: Named) -> list[tuple[Tensor, Tensor]]:
    return parameter_gradients("minimize", loss, parameters, no_grad_set, create_graph=False)


def minimize(
    optimizer: Optimizer, loss: Tensor, startup_program: Any, parameters: Any, no_grad_set: Named
) -> tuple[list[Any], list[tuple[Tensor, Tensor]]]:
    with program_guard(program_of(loss), startup_program):
        pairs = optimizer.backward(loss, startup_program, parameters, no_grad_set)
        return optimizer.apply_gradients(pairs), pairs


def _declare_state(optimizer: Optimizer, param: Tensor, options: dict[str, Any]) -> None:
    """Makes the optimizer's state for `param` persistables, named as PaddlePaddle names them."""

    def initializer(slot: str) -> Any:
        def initialize(tensor: Tensor) -> None:
            value = global_scope()._find(param.name)  # A master weight starts as its parameter.
            source = param if value is None else value.detach()
            _C.assign_(tensor, optimizer._new_state(source, options)[slot])

        return initialize

    with _mode.running():
        state = optimizer._new_state(param, options)
    owner = unique_name.generate(f"{param.name}_fp32_master") if MASTER in state else param.name
    for slot, value in state.items():
        key = "_".join(filter(None, (owner, optimizer._name, slot)))
        name = owner if slot == MASTER else unique_name.generate(key)
        state[slot] = declare(Persistable.like(value, name), initializer(slot))
    optimizer._states[param] = state


def append_step(
    optimizer: Optimizer,
    params_grads: Iterable[tuple[Tensor, Any]],
    make_step: Callable[[Optimizer, list[tuple[Tensor, Tensor]]], Update] = OptimizerStep,
) -> list[Update]:
    pairs = [(p, grad) for p, grad in params_grads if grad is not None and not p.stop_gradient]
    options = {param: group.options for group in optimizer._groups for param in group.params}
    for param, _ in pairs:
        if param not in optimizer._states:
            _declare_state(optimizer, param, options.get(param, {}))
    optimizer._is_in_scopes = True
    step = make_step(optimizer, pairs)
    default_main_program()._updates.append(step)
    return [step]


def _variables_of(optimizer: Optimizer) -> list[Tensor]:
    return [variable for state in optimizer._states.values() for variable in state.values()]


def state_dict(optimizer: Optimizer) -> dict[str, Any]:
    """The values in the global scope, by name."""
    entries: dict[str, Any] = {
        variable.name: DenseTensor(value_of(variable, global_scope(), "state_dict"))
        for variable in _variables_of(optimizer)
    }
    if isinstance(scheduler := optimizer._learning_rate, LRScheduler):
        entries["LR_Scheduler"] = scheduler.state_dict()
    return entries


def set_state_dict(optimizer: Optimizer, entries: Mapping[str, Any]) -> None:
    variables = _variables_of(optimizer)
    if missing := [variable.name for variable in variables if variable.name not in entries]:
        raise AssertionError(f"set_state_dict: the state has no {missing}")
    store_values(variables, entries, global_scope(), "set_state_dict")
    if isinstance(scheduler := optimizer._learning_rate, LRScheduler) and "LR_Scheduler" in entries:
        scheduler.set_state_dict(entries["LR_Scheduler"])
