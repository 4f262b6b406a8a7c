"""What `Model.prepare` makes of `amp_configs`."""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import Mapping
from typing import Any

import paddle
from paddle._errors import wrong_type
from paddle.nn import Layer
from paddle.optimizer import Optimizer

_LISTS = ("custom_white_list", "custom_black_list")


class Precision:
    """A level of mixed precision. At "O0" it casts nothing, and has no scaler."""

    def __init__(self, configs: str | Mapping[str, Any] | None = None) -> None:
        if not (configs is None or isinstance(configs, (str, Mapping))):
            raise wrong_type("prepare", "amp_configs", "a level or a dict", configs)
        options: dict[str, Any]
        options = dict(configs) if isinstance(configs, Mapping) else {"level": configs or "O0"}
        self.level = options.pop("level", "O1")
        if self.level not in ("O0", "O1", "O2"):
            raise ValueError(f"prepare: the level must be 'O0', 'O1' or 'O2', not {self.level!r}")
        self.scaler: Any = None
        if self.level == "O0":
            return
        known = [*_LISTS, *list(inspect.signature(paddle.amp.GradScaler).parameters)[1:]]
        if unknown := [key for key in options if key not in known]:
            raise ValueError(f"prepare: amp_configs takes 'level' and {known}, but got {unknown}")
        lists = {key: options.pop(key, None) for key in _LISTS}
        self._auto_cast = paddle.amp.auto_cast(level=self.level, **lists)
        self.scaler = paddle.amp.GradScaler(**options)

    def decorate(self, network: Layer, optimizer: Optimizer | None) -> None:
        if self.level == "O2":
            paddle.amp.decorate(network, optimizer, "O2", save_dtype="float32")

    def casting(self, is_training: bool) -> Any:
        """Outside training, only half-precision weights call for casts."""
        is_on = self.level == "O2" or (self.level == "O1" and is_training)
        return self._auto_cast if is_on else contextlib.nullcontext()
