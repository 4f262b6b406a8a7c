"""Arrays of tensors, which are Python lists."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle._errors import out_of_range
from paddle.tensor._sizes import is_unknown
from paddle.tensor._support import Int, require_tensor


def create_array(dtype: Any, initialized_list: Sequence[Tensor] | None = None) -> list[Tensor]:
    """A new list of the given tensors."""
    array = list(initialized_list or ())
    for x in array:
        require_tensor("create_array", "each item", x)
    return array


def array_length(array: list[Tensor]) -> int:
    return len(array)


def array_read(array: list[Tensor], i: Int) -> Tensor:
    """array[i]. If a captured program computes `i`, the tensors must have one shape."""
    position = _C.as_size(i)
    return _C.stack(array, 0)[position] if is_unknown(position) else array[position]


def array_write(x: Tensor, i: Int, array: list[Tensor] | None = None) -> list[Tensor]:
    """Sets array[i], or appends if `i` is the length. Returns the array."""
    require_tensor("array_write", "x", x)
    array, position = [] if array is None else array, operator.index(i)
    if not 0 <= position <= len(array):
        raise out_of_range("array_write", f"i must be in [0, {len(array)}], but got {position}")
    array[position : position + 1] = [x]
    return array
