"""Adam with decoupled weight decay (Loshchilov and Hutter, 2019)."""

from __future__ import annotations

import numbers
from collections.abc import Callable
from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle._errors import wrong_type
from paddle.nn.clip import ClipGradBase
from paddle.optimizer.adam import Adam
from paddle.optimizer.lr import LRScheduler
from paddle.optimizer.optimizer import Group, Parameters, capture_observer, single_precision


def _check_decay(decay: Any) -> None:
    if not isinstance(decay, (numbers.Real, Tensor)):
        raise wrong_type("AdamW", "weight_decay", "a number or a Tensor", decay)


class AdamW(Adam):
    """Adam that first multiplies each parameter by `1 - learning_rate * weight_decay`.

    `apply_decay_param_fun(name)` says which parameters decay, and `lr_ratio(param)` scales the
    learning rate of each. `use_lowprecision_moment` keeps moments in the parameter's half type.
    """

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        beta1: float | Tensor = 0.9,
        beta2: float | Tensor = 0.999,
        epsilon: float | Tensor = 1e-08,
        parameters: Parameters = None,
        weight_decay: float | Tensor = 0.01,
        use_lowprecision_moment: bool = False,
        lr_ratio: Callable[[Tensor], float] | None = None,
        apply_decay_param_fun: Callable[[str], bool] | None = None,
        grad_clip: ClipGradBase | None = None,
        lazy_mode: bool = False,
        multi_precision: bool = False,
        amsgrad: bool = False,
        name: str | None = None,
    ) -> None:
        _check_decay(weight_decay)
        if lr_ratio is not None and not callable(lr_ratio):
            raise AssertionError(f"AdamW: lr_ratio must be callable, but got {lr_ratio!r}")
        self._weight_decay = weight_decay
        self._use_lowprecision_moment = use_lowprecision_moment
        self._lr_ratio = lr_ratio
        self._apply_decay_param_fun = apply_decay_param_fun
        super().__init__(
            learning_rate,
            beta1,
            beta2,
            epsilon,
            parameters,
            grad_clip=grad_clip,
            lazy_mode=lazy_mode,
            multi_precision=multi_precision,
            amsgrad=amsgrad,
            name=name,
        )

    def _prepare_group(self, options: dict[str, Any]) -> None:
        _check_decay(options.setdefault("weight_decay", self._weight_decay))
        self._check_options(options)

    def _shared_regularizer(self, options: dict[str, Any]) -> Any:
        return self.regularization

    def _decouple(self, group: Group, rates: list[float]) -> list[float]:
        if self._lr_ratio is not None:
            for i, param in enumerate(group.active):
                rates[i] = rates[i] * self._lr_ratio(param)
        decay = single_precision(float(group.options.get("weight_decay", self._weight_decay)))
        decays = self._apply_decay_param_fun
        if decays is None:
            return [decay] * len(rates)
        if _C.current_capture() is not None:
            capture_observer().depends_on("name")
        return [decay if decays(param.name) else 0.0 for param in group.active]
