"""Functions for sequences."""

from __future__ import annotations

from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle.framework.dtype import int64


def sequence_mask(
    x: Tensor, maxlen: int | Tensor | None = None, dtype: Any = "int64", name: str | None = None
) -> Tensor:
    """For each length in `x`, a row of that many ones, filled up to `maxlen` with zeros.

    `maxlen` is the largest length if it is None or negative.
    """
    lengths = _C.cast(_C.ceil(x), int64) if x.is_floating_point() else x
    width = -1 if maxlen is None else int(maxlen)
    if width < 0:
        width = max(int(_C.max(lengths, (), False)), 0) if x.size else 0
    return _C.cast(_C.iota(width, int64) < _C.unsqueeze(lengths, -1), dtype)
