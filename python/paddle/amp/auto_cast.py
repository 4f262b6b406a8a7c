"""The block in which ops choose their own precision. Each thread has its own state."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable
from typing import Any

from paddle import _C
from paddle._errors import invalid_argument
from paddle.amp.amp_lists import low_and_high, op_names
from paddle.framework.dtype import HALVES, DataType, dtype_name, to_dtype
from paddle.framework.place import device_kind
from paddle.tensor._support import require_choice


def half_dtype(op: str, dtype: Any) -> DataType:
    with contextlib.suppress(TypeError):
        if (half := to_dtype(dtype.lower() if isinstance(dtype, str) else dtype)) in HALVES:
            return half
    raise invalid_argument(op, f"dtype must be float16 or bfloat16, but got {dtype!r}")


def checked_level(op: str, level: str) -> str:
    require_choice(op, "level", str(level).upper(), "O0", "OD", "O1", "O2")
    return level.upper()


class _Block(contextlib.ContextDecorator):
    def __init__(self, *state: Any) -> None:
        self._state = state
        self._outer_states: list[Any] = []

    def __enter__(self) -> None:
        self._outer_states.append(_C.get_autocast())
        _C.set_autocast(*self._state)

    def __exit__(self, *exception: object) -> None:
        _C.set_autocast(*self._outer_states.pop())

    def _recreate_cm(self) -> _Block:
        return _Block(*self._state)  # A decorated function may run on several threads.


def auto_cast(
    enable: bool = True,
    custom_white_list: Iterable[str] | None = None,
    custom_black_list: Iterable[str] | None = None,
    level: str = "O1",
    dtype: Any = "float16",
    use_promote: bool = True,
) -> _Block:
    """In the block, ops of the white list run in `dtype`, and those of the black list in float32.

    Others follow their operands. At level "O2" the black list starts empty, and without
    `use_promote` the others run in `dtype` too. At "OD" they run in float32.
    """
    level = checked_level("auto_cast", level)
    if not enable or level == "O0":
        return _Block(None, (), (), False)
    white = op_names("auto_cast", "custom_white_list", custom_white_list)
    black = op_names("auto_cast", "custom_black_list", custom_black_list)
    low, high = low_and_high(level, white, black)
    return _Block(half_dtype("auto_cast", dtype), low, high, level == "O2" and not use_promote)


amp_guard = auto_cast


def autocast(
    device_type: str | None,
    dtype: Any = "float16",
    enabled: bool = True,
    cache_enabled: bool = True,
) -> _Block:
    """`auto_cast` at level "O1", which holds on every device."""
    return auto_cast(enabled, dtype=dtype)


def is_autocast_enabled(device_type: str | None = None) -> bool:
    """Whether this thread is in an `auto_cast` block that is enabled."""
    return _C.get_autocast()[0] is not None


def get_autocast_dtype(device_type: str | None = None) -> str:
    """The name of the half type in use; outside `auto_cast`, that of the default."""
    dtype = _C.get_autocast()[0]
    return "float16" if dtype is None else dtype_name(dtype)


get_autocast_cpu_dtype = get_autocast_gpu_dtype = get_autocast_dtype


def is_float16_supported(device: Any = None) -> bool:
    """True of every usable device. A kernel that lacks the type computes in float32."""
    try:
        device_kind(device)
    except ValueError:
        return False
    return True


is_bfloat16_supported = is_float16_supported
