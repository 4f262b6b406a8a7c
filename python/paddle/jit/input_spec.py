"""The description of a tensor that a function takes."""

from __future__ import annotations

import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from paddle._C import Dim, Tensor
from paddle._errors import wrong_type
from paddle.framework.dtype import get_default_dtype, to_dtype


class InputSpec:
    """A shape, a dtype and a name. A size of None or -1 may differ from call to call."""

    def __init__(
        self,
        shape: Sequence[int | None],
        dtype: Any = "float32",
        name: str | None = None,
        stop_gradient: bool = False,
    ) -> None:
        if not isinstance(shape, list | tuple):
            raise wrong_type("InputSpec", "shape", "a list or a tuple", shape)
        self.shape = tuple(map(_size, shape))
        self.dtype = to_dtype(get_default_dtype() if dtype is None else dtype)
        self.name = name
        self.stop_gradient = stop_gradient

    @classmethod
    def from_tensor(cls, tensor: Tensor, name: str | None = None) -> InputSpec:
        """The shape and dtype of `tensor`, and by default its name."""
        if not isinstance(tensor, Tensor):
            raise ValueError(f"from_tensor: needs a Tensor, but got {type(tensor).__name__}")
        return cls(tensor.shape, tensor.dtype, name or tensor.name)

    @classmethod
    def from_numpy(cls, ndarray: np.ndarray, name: str | None = None) -> InputSpec:
        """The shape and dtype of `ndarray`."""
        return cls(ndarray.shape, ndarray.dtype, name)

    def batch(self, batch_size: int | Sequence[int]) -> InputSpec:
        """Inserts a first axis of this size, in place."""
        if isinstance(batch_size, list | tuple):
            if len(batch_size) != 1:
                raise ValueError(f"batch: needs one size, but got {batch_size}")
            batch_size = batch_size[0]
        if not isinstance(batch_size, numbers.Integral):
            raise wrong_type("batch", "batch_size", "an int", batch_size)
        self.shape = (_size(batch_size), *self.shape)
        return self

    def unbatch(self) -> InputSpec:
        """Removes the first axis, in place."""
        if not self.shape:
            raise ValueError("unbatch: the shape has no axis to remove")
        self.shape = self.shape[1:]
        return self

    def _sizes(self) -> list[int | None]:
        return [None if size < 0 else size for size in self.shape]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, InputSpec) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((tuple(self.shape), self.dtype))

    def __repr__(self) -> str:
        return (
            f"InputSpec(shape={self.shape}, dtype={self.dtype!s}, name={self.name}, "
            f"stop_gradient={self.stop_gradient})"
        )


def _size(size: Any) -> int:
    if size is None or isinstance(size, Dim):
        return -1
    if not isinstance(size, numbers.Integral):
        raise ValueError(f"InputSpec: each size must be an int or None, but got {size!r}")
    return max(int(size), -1)
