"""Options of parameters and of layers."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from paddle._earlier import retired_names, unsupported
from paddle._errors import invalid_argument, wrong_type
from paddle.proto.ParameterConfig_pb2 import PARAMETER_INIT_NORMAL, PARAMETER_INIT_UNIFORM


def _given(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


class Param:
    """How a parameter starts and learns. Those with the same `name` are one parameter.

    `learning_rate` multiplies the optimizer's, and `initializer(name)` returns the first value.
    `attr` holds fields of a `ParameterConfig`.
    """

    def __init__(
        self,
        name: str | None = None,
        is_static: bool = False,
        initial_std: float | None = None,
        initial_mean: float | None = None,
        initial_max: float | None = None,
        initial_min: float | None = None,
        l1_rate: float | None = None,
        l2_rate: float | None = None,
        learning_rate: float | None = None,
        momentum: float | None = None,
        gradient_clipping_threshold: float | None = None,
        sparse_update: bool = False,
        update_hooks: Any = None,
        initializer: Callable[[str], Any] | None = None,
    ) -> None:
        if update_hooks:
            raise unsupported("Param(update_hooks)", "mask the weights in a paddle.nn.Layer")
        if initializer is not None and not callable(initializer):
            raise wrong_type("Param", "initializer", "a function of the name", initializer)
        self.initializer = initializer
        self.attr = _given(
            name=name,
            is_static=is_static or None,
            decay_rate_l1=l1_rate,
            decay_rate=l2_rate,
            learning_rate=learning_rate,
            momentum=momentum,
            gradient_clipping_threshold=gradient_clipping_threshold,
            sparse_update=sparse_update or None,
            sparse_remote_update=sparse_update or None,
        )
        if normal := _given(initial_std=initial_std, initial_mean=initial_mean):
            self.attr |= normal | {"initial_strategy": PARAMETER_INIT_NORMAL}
        elif initial_min is None and initial_max is None:
            self.attr["initial_smart"] = True
        elif initial_min is None or initial_max is None or initial_min >= initial_max:
            raise invalid_argument(
                "Param", f"initial_min must be below initial_max: got {initial_min}, {initial_max}"
            )
        else:
            self.attr |= {
                "initial_strategy": PARAMETER_INIT_UNIFORM,
                "initial_mean": (initial_max + initial_min) / 2,
                "initial_std": (initial_max - initial_min) / 2,
            }


class Extra:
    """Dropout after a layer's activation, and a bound on each gradient that reaches its output."""

    def __init__(
        self,
        error_clipping_threshold: float | None = None,
        drop_rate: float | None = None,
        device: int | None = None,
    ) -> None:
        if drop_rate is not None and not 0 <= drop_rate <= 1:
            raise invalid_argument("Extra", f"drop_rate must be in [0, 1], but got {drop_rate}")
        if error_clipping_threshold is not None and error_clipping_threshold < 0:
            raise invalid_argument(
                "Extra", f"error_clipping_threshold must be >= 0: got {error_clipping_threshold}"
            )
        self.attr = _given(
            error_clipping_threshold=error_clipping_threshold, drop_rate=drop_rate, device=device
        )


ParamAttr = ParameterAttribute = Param
ExtraAttr = ExtraLayerAttribute = Extra

__getattr__ = retired_names(__name__, "paddle.ParamAttr")
