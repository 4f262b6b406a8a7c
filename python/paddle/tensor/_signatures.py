"""For editors and type checkers: the signatures of the functions that factories make."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Protocol

from paddle._C import Operand, Tensor
from paddle.tensor._support import Ints


class _Method(Protocol):
    def __get__(self, x: Tensor | None, owner: Any = None) -> Callable[..., Tensor]: ...


class Unary(_Method, Protocol):
    def __call__(
        self, x: Tensor, name: str | None = None, *, out: Tensor | None = None
    ) -> Tensor: ...


class Binary(_Method, Protocol):
    def __call__(
        self, x: Operand, y: Operand, name: str | None = None, *, out: Tensor | None = None
    ) -> Tensor: ...


class UnaryInPlace(_Method, Protocol):
    def __call__(self, x: Tensor, name: str | None = None) -> Tensor: ...


class BinaryInPlace(_Method, Protocol):
    def __call__(self, x: Tensor, y: Operand, name: str | None = None) -> Tensor: ...


class OfShape(Protocol):
    def __call__(
        self,
        shape: Ints,
        dtype: Any = None,
        name: str | None = None,
        *,
        out: Tensor | None = None,
        device: Any = None,
        requires_grad: bool = False,
        pin_memory: bool = False,
    ) -> Tensor: ...


class LikeAnother(Protocol):
    def __call__(
        self,
        x: Tensor,
        dtype: Any = None,
        name: str | None = None,
        *,
        device: Any = None,
        requires_grad: bool = False,
        pin_memory: bool = False,
    ) -> Tensor: ...


class AlongAxis(Protocol):
    def __call__(
        self,
        x: Tensor,
        n: int | None = None,
        axis: int = -1,
        norm: str = "backward",
        name: str | None = None,
        *,
        out: Tensor | None = None,
    ) -> Tensor: ...


class OverAxes(Protocol):
    def __call__(
        self,
        x: Tensor,
        s: Sequence[int] | None = None,
        axes: Sequence[int] = ...,
        norm: str = "backward",
        name: str | None = None,
        *,
        out: Tensor | None = None,
    ) -> Tensor: ...
