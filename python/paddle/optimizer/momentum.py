"""Gradient descent with momentum."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle.autograd.row_gradients import Rows, merged
from paddle.nn.clip import ClipGradBase
from paddle.optimizer.lr import LRScheduler
from paddle.optimizer.optimizer import (
    Columns,
    Group,
    Optimizer,
    Parameters,
    RowIds,
    WeightDecay,
    single_precision,
)

# Past this share of a table's rows, it is quicker to update them all than to pick them out.
_MAX_MOVING_SHARE = 1 / 32
_STEPS_BETWEEN_SEARCHES = 100


@dataclass
class _Moving:
    """The rows of a sparse embedding that may have a velocity, as of one version of it."""

    velocity: Tensor | None = None
    version: int = -1
    ids: Tensor | None = None
    dense_steps_left: int = 0


class Momentum(Optimizer):
    """`velocity = momentum * velocity + grad`, then `param -= learning_rate * velocity`.

    Nesterov's form steps along `grad + momentum * velocity`. `rescale_grad` multiplies gradients
    after clipping and before weight decay. Updates are fused whatever `use_multi_tensor` says.
    """

    _slots = ("velocity",)
    _rests_without_gradient = True  # Once its velocity has died away.

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        momentum: float = 0.9,
        parameters: Parameters = None,
        use_nesterov: bool = False,
        weight_decay: WeightDecay = None,
        grad_clip: ClipGradBase | None = None,
        multi_precision: bool = False,
        rescale_grad: float = 1.0,
        use_multi_tensor: bool = False,
        name: str | None = None,
    ) -> None:
        if momentum is None:
            raise ValueError("Momentum: momentum is required")
        self._momentum = momentum
        self._use_nesterov = bool(use_nesterov)
        self._multi_precision = multi_precision
        self._rescale_grad = float(rescale_grad)
        self._moving: dict[Tensor, _Moving] = {}
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)

    def _prepare_group(self, options: dict[str, Any]) -> None:
        # Only in this optimizer does a group's explicit None turn weight decay off.
        if options.get("weight_decay", 0.0) is None:
            options["weight_decay"] = 0.0
        super()._prepare_group(options)

    def _rows_to_update(self, param: Tensor, rows: Rows, options: dict[str, Any]) -> Rows | None:
        if super()._rows_to_update(param, rows, options) is None:
            return None
        known = self._moving.get(param) or _Moving()
        if known.dense_steps_left:
            known.dense_steps_left -= 1
            return None
        if (velocity := self._states.get(param, {}).get("velocity")) is not None:
            if known.velocity is velocity and known.version == velocity.inplace_version:
                ids = known.ids[(velocity[known.ids] != 0).any(1)]  # type: ignore[index]
            else:
                ids = _C.nonzero((velocity != 0).any(1))[:, 0]
            if len(ids) > _MAX_MOVING_SHARE * len(param):
                self._moving[param] = _Moving(dense_steps_left=_STEPS_BETWEEN_SEARCHES)
                return None
            rows = merged([rows, (ids, _C.full((len(ids), param.shape[1]), 0, param.dtype, param))])
        return rows

    def _run_on_copies(
        self, group: Group, ids: RowIds, grads: list[Tensor], *settings: Any
    ) -> None:
        super()._run_on_copies(group, ids, grads, *settings)
        for param in filter(ids.__contains__, group.active):
            velocity = self._states[param]["velocity"]
            self._moving[param] = _Moving(velocity, velocity.inplace_version, ids[param])

    def _run(
        self,
        group: Group,
        columns: Columns,
        grads: list[Tensor],
        rates: list[float],
        l2: list[float],
        scale: Tensor | None,
    ) -> None:
        params, velocities = columns
        option = group.options.get
        if any(l2):
            l2 = list(map(single_precision, l2))
        momentum = single_precision(float(option("momentum", self._momentum)))
        nesterov = bool(option("use_nesterov", self._use_nesterov))
        _C.momentum_(params, grads, velocities, rates, l2, scale, momentum, nesterov)
