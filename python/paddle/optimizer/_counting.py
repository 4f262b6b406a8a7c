"""The base of Adam variants whose formulas need the number of steps taken."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from paddle import _C
from paddle._C import Tensor
from paddle.framework.dtype import DataType, float64
from paddle.optimizer._checks import OF_ADAM
from paddle.optimizer._composed import ComposedOptimizer, average_, average_squares_


class CountingOptimizer(ComposedOptimizer):
    """Its last three slots are Adam's moments and a step count.

    PaddlePaddle keeps powers instead of a count, and they underflow. The other slots hold those,
    so that checkpoints pass both ways.
    """

    _checks = OF_ADAM

    def _initial(
        self, slot: str, param: Tensor, dtype: DataType, options: dict[str, Any]
    ) -> Tensor:
        if slot == "step":
            return _C.full([1], 0, float64, param)
        return _C.full(param.shape, 0 if slot in ("moment1", "moment2") else 1, dtype, param)

    def _observe(self, grad: Tensor, state: list[Tensor], options: dict[str, Any]) -> Tensor:
        """Moves the moments and the count on, and returns the count as a 0-D tensor."""
        moment1, moment2, count = state[-3:]
        average_(moment1, grad, self._option(options, "beta1"))
        average_squares_(moment2, grad, self._option(options, "beta2"))
        return _C.reshape(_C.add_(count, 1), ())

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Also takes a state without step counts, which follow from the powers of beta2."""
        if isinstance(state_dict, Mapping):
            counts = {
                f"{match[1]}_step_{match[2]}": self._count_of(power)
                for key, power in state_dict.items()
                if (match := re.fullmatch(r"(.+)_beta2_pow_(\d+)", str(key)))
            }
            state_dict = {**counts, **state_dict}
        super().set_state_dict(state_dict)

    load_state_dict = set_state_dict

    def _count_of(self, powers: Any) -> np.ndarray:
        power = np.asarray(powers).flat[0] if powers.size else 1
        tiny = float(np.finfo(np.float32).tiny)
        logs = [math.log(max(float(x), tiny)) for x in (power, self._option({}, "beta2"))]
        return np.array([round(logs[0] / logs[1])], np.float64)
