"""The flags of `init`."""

import os
from typing import Any

from paddle import _C
from paddle.framework.place import device_kind
from paddle.framework.random import seed

_PREFIX = "PADDLE_INIT_"
_device: str | None = None


def init(**flags: Any) -> None:
    """Takes any flag, also from `PADDLE_INIT_*` variables. `use_gpu` and `seed` have an effect.

    The others, such as `trainer_count`, only tuned the speed or the logs of the old engine.
    """
    global _device
    given = {
        name.removeprefix(_PREFIX).lower(): value
        for name, value in os.environ.items()
        if name.startswith(_PREFIX)
    } | flags
    if "use_gpu" in given:
        use_gpu = str(given["use_gpu"]).lower() not in ("0", "false", "")
        _device = device_kind("gpu" if use_gpu else "cpu")
    if int(given.get("seed", 0)):
        seed(int(given["seed"]))


def device() -> str:
    """Where new parameters go. `init` leaves the default device of today's API alone."""
    return _device or _C.get_default_device()
