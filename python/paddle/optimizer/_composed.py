"""The base of optimizers whose update is a few formulas on each parameter."""

from __future__ import annotations

from typing import Any, TypeAlias

from paddle import _C
from paddle._C import Tensor
from paddle._formula import T, Term, update
from paddle.autograd import no_grad
from paddle.framework.dtype import HALVES, DataType, float32
from paddle.nn.clip import scaled
from paddle.optimizer.optimizer import Columns, Group, Optimizer, single_precision

# A tensor while a step is captured.
Rate: TypeAlias = float | Tensor


class ComposedOptimizer(Optimizer):
    """A subclass lists its numeric hyperparameters in `_checks`, and defines `_advance`.

    The hyperparameter `name` is the attribute `_name`, unless a group has its own.
    """

    def _set_options(self, **options: Any) -> None:
        self._check_options(options)
        for name, value in options.items():
            setattr(self, f"_{name}", value)

    def _option(self, options: dict[str, Any], name: str) -> Any:
        value = options.get(name, getattr(self, f"_{name}"))
        return single_precision(float(value)) if name in self._checks else value

    def _new_slot(
        self, slot: str, param: Tensor, dtype: DataType, options: dict[str, Any]
    ) -> Tensor:
        return self._initial(slot, param, float32 if dtype in HALVES else dtype, options)

    def _initial(
        self, slot: str, param: Tensor, dtype: DataType, options: dict[str, Any]
    ) -> Tensor:
        return _C.full(param.shape, 0, dtype, param)

    def _run(
        self,
        group: Group,
        columns: Columns,
        grads: list[Tensor],
        rates: list[Any],
        l2: list[float],
        scale: Tensor | None,
    ) -> None:
        with no_grad():
            for i, (value, *state) in enumerate(zip(*columns, strict=True)):
                grad = grads[i] if scale is None else scaled(grads[i], scale)
                if l2[i]:
                    grad = grad + value * l2[i]
                rate = _C.cast(rates[i], value.dtype) if isinstance(rates[i], Tensor) else rates[i]
                options = self._options_of(group.active[i], group.options)
                self._advance(value, grad, rate, state, options)

    def _options_of(self, param: Tensor, options: dict[str, Any]) -> dict[str, Any]:
        return options

    def _advance(
        self, value: Tensor, grad: Tensor, rate: Rate, state: list[Tensor], options: dict[str, Any]
    ) -> None:
        """Updates `value` and its `state`, which follows `_slots`, in place."""
        raise NotImplementedError


def average_(mean: Tensor, sample: Tensor, decay: float) -> Tensor:
    """Moves an exponential moving average on by one sample."""
    return _C.lerp_(mean, sample, 1 - decay)


@update
def _towards_square(mean: Term, sample: Term, share: Term) -> Term:
    return T.lerp(mean, sample * sample, share)


def average_squares_(mean: Tensor, sample: Tensor, decay: float) -> Tensor:
    """`average_` of the sample's square."""
    return _towards_square(mean, sample, 1 - decay)


@update
def descend_(value: Term, direction: Term, rate: Term) -> Term:
    return value - direction * rate


def scalar_like(x: Tensor, factor: Tensor) -> Tensor:
    """A one-element `factor`, as a 0-D tensor with the dtype of `x`."""
    return _C.cast(_C.reshape(factor, ()), x.dtype)
