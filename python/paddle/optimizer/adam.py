"""Adam (Kingma and Ba, 2015), and its AMSGrad form (Reddi et al., 2018)."""

from __future__ import annotations

from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle.framework.dtype import HALVES, DataType, float32
from paddle.nn.clip import ClipGradBase
from paddle.optimizer._checks import OF_ADAM
from paddle.optimizer.lr import LRScheduler
from paddle.optimizer.optimizer import Columns, Group, Optimizer, Parameters, WeightDecay

_POWERS = {"beta1_pow_acc": "beta1", "beta2_pow_acc": "beta2"}


class Adam(Optimizer):
    """Steps along the running mean of the gradient, over the root of its running mean square.

    `weight_decay` is added to the gradient; `AdamW` decouples it. Updates are fused whatever
    `use_multi_tensor` says. With `lazy_mode`, the rows of a sparse embedding that have no
    gradient keep their values and moments.
    """

    _checks = OF_ADAM
    _use_lowprecision_moment = False

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        beta1: float | Tensor = 0.9,
        beta2: float | Tensor = 0.999,
        epsilon: float | Tensor = 1e-08,
        parameters: Parameters = None,
        weight_decay: WeightDecay = None,
        grad_clip: ClipGradBase | None = None,
        lazy_mode: bool = False,
        multi_precision: bool = False,
        use_multi_tensor: bool = False,
        amsgrad: bool = False,
        name: str | None = None,
    ) -> None:
        self._check_options({"beta1": beta1, "beta2": beta2, "epsilon": epsilon})
        self._beta1, self._beta2, self._epsilon = beta1, beta2, epsilon
        self._lazy_mode = lazy_mode
        self._multi_precision = multi_precision
        self._amsgrad = amsgrad
        self._slots = ("moment1", "moment2", *(["moment2_max"] if amsgrad else []), *_POWERS)
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)

    def _new_slot(
        self, slot: str, param: Tensor, dtype: DataType, options: dict[str, Any]
    ) -> Tensor:
        if dtype in HALVES:
            dtype = float32
        if beta := _POWERS.get(slot):
            return _C.full([1], float(options.get(beta, getattr(self, f"_{beta}"))), dtype, param)
        return _C.full(
            param.shape, 0, param.dtype if self._use_lowprecision_moment else dtype, param
        )

    def _decouple(self, group: Group, rates: list[float]) -> list[float]:
        """The decoupled decay of each active parameter. May adjust `rates`."""
        return [0.0] * len(rates)

    def _is_lazy(self, options: dict[str, Any]) -> bool:
        return options.get("lazy_mode", self._lazy_mode)

    def _run(
        self,
        group: Group,
        columns: Columns,
        grads: list[Tensor],
        rates: list[float],
        l2: list[float],
        scale: Tensor | None,
    ) -> None:
        option = group.options.get
        decay = self._decouple(group, rates)
        _C.adam_(
            columns[0],
            grads,
            columns[1],
            columns[2],
            columns[3] if self._amsgrad else (),
            columns[-2],
            columns[-1],
            rates,
            l2,
            decay,
            scale,
            float(option("beta1", self._beta1)),
            float(option("beta2", self._beta2)),
            float(option("epsilon", self._epsilon)),
        )
