"""Functions for sequences."""

from __future__ import annotations

from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle.framework.dtype import int64
from paddle.tensor._support import require_tensor


def sequence_mask(
    x: Tensor, maxlen: int | Tensor | None = None, dtype: Any = "int64", name: str | None = None
) -> Tensor:
    """For each length in `x`, a row of that many ones, filled up to `maxlen` with zeros.

    `maxlen` is the largest length if it is None or negative.
    """
    require_tensor("sequence_mask", "x", x)
    lengths = _C.cast(_C.ceil(x) if x.is_floating_point() else x, int64)
    width = -1 if maxlen is None else int(maxlen)
    if width < 0:
        width = max(int(_C.max(lengths, (), False)), 0) if x.size else 0
    return _C.cast(_C.iota(width, int64, lengths) < _C.unsqueeze(lengths, -1), dtype)
