"""The stochastic average gradient method (Schmidt et al., 2013)."""

from __future__ import annotations

from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle._formula import Term, update
from paddle.framework.dtype import DataType, int64
from paddle.nn.clip import ClipGradBase
from paddle.optimizer._composed import ComposedOptimizer, Rate, descend_, scalar_like
from paddle.optimizer.lr import LRScheduler
from paddle.optimizer.optimizer import Parameters, WeightDecay


@update
def _replace_term(total: Term, old: Term, new: Term) -> Term:
    return total + (new - old)


class ASGD(ComposedOptimizer):
    """Steps along the mean of the last `batch_num` gradients."""

    _slots = ("d", "y", "m")

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        batch_num: int = 1,
        parameters: Parameters = None,
        weight_decay: WeightDecay = None,
        grad_clip: ClipGradBase | None = None,
        multi_precision: bool = False,
        name: str | None = None,
    ) -> None:
        if not isinstance(batch_num, int) or batch_num < 1:
            raise ValueError(f"ASGD: batch_num must be a positive integer, but got {batch_num!r}")
        self._n = batch_num
        self._multi_precision = multi_precision
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)

    def _initial(
        self, slot: str, param: Tensor, dtype: DataType, options: dict[str, Any]
    ) -> Tensor:
        if slot == "m":
            return _C.full([1], 0, int64, param)
        return _C.full([self._n, *param.shape] if slot == "y" else param.shape, 0, dtype, param)

    def _advance(
        self, value: Tensor, grad: Tensor, rate: Rate, state: list[Tensor], options: dict[str, Any]
    ) -> None:
        total, history, count = state
        oldest = count % self._n
        _replace_term(total, history[oldest][0], grad)
        history[oldest] = grad[None]
        held = _C.cast(_C.minimum(_C.add_(count, 1), self._n), value.dtype)
        descend_(value, total, scalar_like(value, rate / held))
