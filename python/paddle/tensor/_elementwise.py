"""Public functions for the elementwise ops of the core."""

from __future__ import annotations

from typing import TYPE_CHECKING

from paddle import _C
from paddle._aliases import aliases, shortcut
from paddle._C import Tensor
from paddle.tensor._support import into, named

if TYPE_CHECKING:
    from paddle.tensor._signatures import Binary, BinaryInPlace, Unary, UnaryInPlace


def unary(op: str, doc: str) -> Unary:
    kernel = getattr(_C, op)

    def function(x: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
        return into(out, kernel(x))

    return shortcut(1)(aliases(input="x")(named(function, op, doc)))


def binary(op: str, doc: str) -> Binary:
    kernel = getattr(_C, op)

    def function(
        x: Tensor, y: Tensor, name: str | None = None, *, out: Tensor | None = None
    ) -> Tensor:
        return into(out, kernel(x, y))

    spelled = aliases(input="x", other="y", exponent="y")(named(function, op, doc))
    return shortcut(2)(spelled)


def unary_inplace(op: str) -> UnaryInPlace:
    kernel = getattr(_C, op + "_")

    def function(x: Tensor, name: str | None = None) -> Tensor:
        return kernel(x)

    return named(function, op + "_", f"`{op}`, in place.")


def binary_inplace(op: str) -> BinaryInPlace:
    kernel = getattr(_C, op + "_")

    def function(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
        return kernel(x, y)

    spelled = aliases(input="x", other="y")(named(function, op + "_", f"`{op}`, in place."))
    return shortcut(2)(spelled)
