"""Today's optimizers, with the arguments of Paddle 1.8."""

from __future__ import annotations

import numbers
from collections.abc import Iterable, Mapping
from typing import Any

from paddle import optimizer as _today
from paddle._C import Tensor
from paddle._earlier import retired_names
from paddle.fluid._modes import in_dygraph_mode, op, state
from paddle.fluid.clip import ClipAsSet
from paddle.fluid.layers.learning_rate_scheduler import Decay
from paddle.nn.clip import ClipGradBase

Named = Iterable[Tensor | str] | None
Clip = ClipGradBase | None


class Optimizer(_today.Optimizer):
    """In a program, `minimize` adds the gradients and the update. In dygraph mode it is a step."""

    def _set_up(
        self,
        learning_rate: Any,
        parameter_list: Named,
        regularization: Any,
        grad_clip: Clip,
        name: str | None,
        **options: Any,
    ) -> None:
        if parameter_list is None and in_dygraph_mode() and state.parameters is None:
            raise AttributeError(
                f"{type(self).__name__}: dygraph mode needs parameter_list=model.parameters()"
            )
        self._chosen: list[Any] = [] if parameter_list is None else list(parameter_list)
        is_number = isinstance(learning_rate, numbers.Real)
        op(super().__init__)(
            float(learning_rate) if is_number else learning_rate,
            parameters=[each for each in self._chosen if not isinstance(each, str)],
            weight_decay=regularization,
            grad_clip=grad_clip,
            name=name,
            **options,
        )

    @op
    def backward(
        self,
        loss: Tensor,
        startup_program: Any = None,
        parameter_list: Any = None,
        no_grad_set: Named = None,
        callbacks: Any = None,
    ) -> list[tuple[Tensor, Tensor]]:
        """The (parameter, gradient) pairs. `imperative.guard` defaults to all of its parameters."""
        chosen = parameter_list or self._chosen or list((state.parameters or {}).values())
        return super().backward(loss, startup_program, chosen, no_grad_set, callbacks)

    @op
    def apply_gradients(self, params_grads: Iterable[tuple[Tensor, Tensor | None]]) -> list[Any]:
        pairs = list(params_grads)
        if self._grad_clip is None and any(hasattr(p, "gradient_clip_attr") for p, _ in pairs):
            self._grad_clip = ClipAsSet()
        updates = super().apply_gradients(pairs)
        if isinstance(self._learning_rate, Decay):
            self._learning_rate.step()
        return updates

    @op
    def minimize(
        self,
        loss: Tensor,
        startup_program: Any = None,
        parameter_list: Any = None,
        no_grad_set: Named = None,
    ) -> tuple[list[Any], list[tuple[Tensor, Tensor]]]:
        """Gives the updates, and the (parameter, gradient) pairs."""
        return super().minimize(loss, startup_program, parameter_list, no_grad_set)

    def current_step_lr(self) -> float:
        return self.get_lr()

    def set_dict(self, state_dict: Mapping[str, Any]) -> None:
        self.set_state_dict(state_dict)


class SGD(Optimizer, _today.SGD):
    def __init__(
        self,
        learning_rate: Any,
        parameter_list: Named = None,
        regularization: Any = None,
        grad_clip: Clip = None,
        name: str | None = None,
    ) -> None:
        self._set_up(learning_rate, parameter_list, regularization, grad_clip, name)


class Momentum(Optimizer, _today.Momentum):
    def __init__(
        self,
        learning_rate: Any,
        momentum: float,
        parameter_list: Named = None,
        use_nesterov: bool = False,
        regularization: Any = None,
        grad_clip: Clip = None,
        name: str | None = None,
    ) -> None:
        shared = learning_rate, parameter_list, regularization, grad_clip, name
        self._set_up(*shared, momentum=momentum, use_nesterov=use_nesterov)


class Adam(Optimizer, _today.Adam):
    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-08,
        parameter_list: Named = None,
        regularization: Any = None,
        grad_clip: Clip = None,
        name: str | None = None,
        lazy_mode: bool = False,
    ) -> None:
        shared = learning_rate, parameter_list, regularization, grad_clip, name
        self._set_up(*shared, beta1=beta1, beta2=beta2, epsilon=epsilon, lazy_mode=lazy_mode)


class Adamax(Optimizer, _today.Adamax):
    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-08,
        parameter_list: Named = None,
        regularization: Any = None,
        grad_clip: Clip = None,
        name: str | None = None,
    ) -> None:
        shared = learning_rate, parameter_list, regularization, grad_clip, name
        self._set_up(*shared, beta1=beta1, beta2=beta2, epsilon=epsilon)


class Adagrad(Optimizer, _today.Adagrad):
    def __init__(
        self,
        learning_rate: Any,
        epsilon: float = 1e-06,
        parameter_list: Named = None,
        regularization: Any = None,
        grad_clip: Clip = None,
        name: str | None = None,
        initial_accumulator_value: float = 0.0,
    ) -> None:
        shared = learning_rate, parameter_list, regularization, grad_clip, name
        self._set_up(*shared, epsilon=epsilon, initial_accumulator_value=initial_accumulator_value)


class RMSProp(Optimizer, _today.RMSProp):
    def __init__(
        self,
        learning_rate: Any,
        rho: float = 0.95,
        epsilon: float = 1e-06,
        momentum: float = 0.0,
        centered: bool = False,
        parameter_list: Named = None,
        regularization: Any = None,
        grad_clip: Clip = None,
        name: str | None = None,
    ) -> None:
        shared = learning_rate, parameter_list, regularization, grad_clip, name
        self._set_up(*shared, rho=rho, epsilon=epsilon, momentum=momentum, centered=centered)


SGDOptimizer = SGD
MomentumOptimizer = Momentum
AdamOptimizer = Adam
AdamaxOptimizer = Adamax
AdagradOptimizer = Adagrad
RMSPropOptimizer = RMSProp

__getattr__ = retired_names(__name__, "paddle.optimizer")
