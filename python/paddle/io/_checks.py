"""Argument checks. PaddlePaddle raises AssertionError for most misuse of `paddle.io`."""

from __future__ import annotations

import numbers
from typing import Any


class NoLengthError(RuntimeError, ValueError, TypeError):
    """PaddlePaddle raises the first two; `list` and `tqdm` take only the third for "unknown"."""


def require(holds: Any, owner: object, message: str) -> None:
    if not holds:
        raise AssertionError(f"{type(owner).__name__}: {message}")


def is_count(value: Any) -> bool:
    return isinstance(value, numbers.Integral) and int(value) > 0
