"""Elementwise formulas that run as one op, and so as one pass over memory.

    @formula
    def softsign(x: Term) -> Term:
        return x / (1 + T.abs(x))

On its first call the body runs once, on stand-ins for the operands, and the steps that it takes
become an expression like those of the core's catalog. That gives it gradients, capture, export and
GPU kernels. All steps run in one dtype: the promoted one of the operands, or float32 for half
types. A comparison gives 0 or 1.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

from paddle import _C
from paddle._C import Tensor

# A stand-in, a number or, where a helper also serves plain code, a tensor.
Term: TypeAlias = Any


def _operator(op: str, reflected: bool = False) -> Callable[..., _Step]:
    return lambda *operands: _Step(op, operands[::-1] if reflected else operands)


class _Step:
    """An elementwise op of the catalog, on earlier steps and numbers."""

    def __init__(self, op: str, operands: tuple[Term, ...] = ()) -> None:
        self.op, self.operands = op, operands

    __add__, __radd__ = _operator("add"), _operator("add", True)
    __sub__, __rsub__ = _operator("subtract"), _operator("subtract", True)
    __mul__, __rmul__ = _operator("multiply"), _operator("multiply", True)
    __truediv__, __rtruediv__ = _operator("divide"), _operator("divide", True)
    __pow__, __rpow__ = _operator("pow"), _operator("pow", True)
    __lt__, __le__ = _operator("less_than"), _operator("less_equal")
    __gt__, __ge__ = _operator("greater_than"), _operator("greater_equal")
    __eq__, __ne__ = _operator("equal"), _operator("not_equal")  # type: ignore[assignment]
    __and__, __or__, __invert__ = (
        _operator("multiply"),
        _operator("maximum"),
        _operator("logical_not"),
    )
    __mod__, __neg__, detach = _operator("remainder"), _operator("neg"), _operator("detach")
    __hash__ = object.__hash__

    def __bool__(self) -> bool:
        raise TypeError("a formula cannot branch on its operands; use T.where")


class _Catalog:
    """The elementwise ops of `_C`, which here take stand-ins too."""

    def __getattr__(self, op: str) -> Callable[..., Term]:
        def call(*operands: Term) -> Term:
            is_traced = any(isinstance(operand, _Step) for operand in operands)
            return _Step(op, operands) if is_traced else getattr(_C, op)(*operands)

        return call


T = _Catalog()


def define(name: str, kind: str, arity: int, body: Callable[..., Term]) -> Callable[..., Tensor]:
    """The op that computes `body`. The decorators below describe each `kind`."""
    inputs = [_Step("input") for _ in range(arity)]
    numbers = {step: i for i, step in enumerate(inputs)}
    steps: list[tuple[str, list[int | float]]] = []
    pending = [body(*inputs)]
    while pending:
        step = pending[-1]
        if missing := [x for x in step.operands if isinstance(x, _Step) and x not in numbers]:
            pending.append(missing[0])
            continue
        numbers[pending.pop()] = len(numbers)
        operands = [numbers[x] if isinstance(x, _Step) else float(x) for x in step.operands]
        steps.append((step.op, operands))
    return _C.define_elementwise(name, kind, arity, steps)


def _decorator(kind: str) -> Callable[[Callable[..., Term]], Callable[..., Tensor]]:
    def decorate(body: Callable[..., Term]) -> Callable[..., Tensor]:
        op = None

        @functools.wraps(body)
        def call(*operands: Any) -> Tensor:
            nonlocal op
            if op is None:
                op = define(body.__name__.strip("_"), kind, len(operands), body)
            return op(*operands)

        return call

    return decorate


formula = _decorator("floating")  # Integers become the default float.
arithmetic = _decorator("arithmetic")  # Integers stay as they are.
predicate = _decorator("predicate")  # Gives bool.
update = _decorator("update")  # Writes into its first operand.
# Runs in float64, and gives the dtype of its first operand, or float32 for integers.
in_float64 = _decorator("wide")
