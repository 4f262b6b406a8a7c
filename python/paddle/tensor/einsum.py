"""Einstein summation, planned into matrix products."""

from __future__ import annotations

import collections
import functools
import itertools
import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from paddle import _C
from paddle._C import Dim, Tensor
from paddle._errors import invalid_argument, wrong_type
from paddle.framework.dtype import int64
from paddle.tensor._sizes import check, estimate
from paddle.tensor._support import require_tensor

__all__ = ["einsum"]

_TERM = re.compile(r"([a-zA-Z]*)(\.\.\.)?([a-zA-Z]*)")
# Labels for the axes under an ellipsis, of which the last is the last axis.
_UNNAMED = "".join(map(chr, range(0x100, 0x120)))

Place = tuple[int, int]  # an operand and an axis
Shapes = tuple[tuple[int | None, ...], ...]


class _Operand(NamedTuple):
    """How an input is made ready: without repeated labels, and without those that it alone has."""

    labels: str
    repeats: bool
    summed: list[int]


class _Product(NamedTuple):
    """Replaces two values by their product. Its axes are batch, rows and then columns."""

    left: int
    right: int
    left_order: list[int]  # batch, rows, inner
    right_order: list[int]  # batch, inner, columns
    batch: int
    inner: int


class _Plan(NamedTuple):
    operands: list[_Operand]
    # Places with one label, whose sizes are known only when the program runs.
    doubts: list[tuple[Place, Place]]
    products: list[_Product]
    order: list[int]
    output: str


def _distinct(labels: str) -> str:
    return "".join(dict.fromkeys(labels))


def _malformed(equation: str, problem: str) -> AssertionError:
    return AssertionError(f"einsum: {problem}, in {equation!r}")


def _spelled_out(equation: str, term: str, rank: int | None, unnamed: int = 0) -> str:
    """A label for each axis. The output has no `rank`, and its ellipsis covers `unnamed` axes."""
    match = _TERM.fullmatch(term)
    if not match:
        raise _malformed(equation, f"{term!r} may hold only letters and one ellipsis")
    before, ellipsis, after = match.groups()
    if rank is not None:
        unnamed = rank - len(before + after)
        if unnamed < 0 or (unnamed and not ellipsis):
            raise _malformed(equation, f"{term!r} does not fit an operand of rank {rank}")
    return before + (_UNNAMED[len(_UNNAMED) - unnamed :] if ellipsis else "") + after


def _parse(equation: str, shapes: Shapes) -> tuple[list[str], str]:
    left, arrow, right = equation.replace(" ", "").partition("->")
    terms = left.split(",")
    if len(terms) != len(shapes):
        raise _malformed(equation, f"there are {len(terms)} terms for {len(shapes)} operands")
    inputs = [_spelled_out(equation, t, len(s)) for t, s in zip(terms, shapes, strict=True)]
    uses = collections.Counter("".join(inputs))
    if not arrow:
        right = "..." + "".join(sorted(c for c in uses if uses[c] == 1 and c not in _UNNAMED))
    output = _spelled_out(equation, right, None, len(uses.keys() & _UNNAMED))
    if missing := set(output) - uses.keys():
        raise invalid_argument(
            "einsum", f"no operand has the labels {sorted(missing)} of {equation!r}"
        )
    return inputs, output


def _product(terms: list[str], left: int, right: int, output: str) -> tuple[_Product, str]:
    a, b = terms[left], terms[right]
    needed = output + "".join(term for i, term in enumerate(terms) if i not in (left, right))
    batch = [c for c in a if c in b and c in needed]
    inner = [c for c in a if c in b and c not in needed]
    rows, columns = [c for c in a if c not in b], [c for c in b if c not in a]
    orders = (
        [a.index(c) for c in batch + rows + inner],
        [b.index(c) for c in batch + inner + columns],
    )
    return _Product(left, right, *orders, len(batch), len(inner)), "".join(batch + rows + columns)


@functools.lru_cache(maxsize=1024)
def _plan(equation: str, shapes: Shapes) -> _Plan:
    """Unknown sizes are None."""
    inputs, output = _parse(equation, shapes)
    places = collections.defaultdict(list)
    for i, labels in enumerate(inputs):
        for axis, label in enumerate(labels):
            places[label].append((i, axis))

    # A size of 1 broadcasts, so an operand loses that label if another has it in full.
    sizes, holders = {}, {}
    doubts: list[tuple[Place, Place]] = []
    for label, found in places.items():
        full = [(i, axis) for i, axis in found if shapes[i][axis] != 1] or found
        holders[label] = {i for i, _ in full}
        known = {shapes[i][axis] for i, axis in found if i in holders[label]} - {None}
        if len(known) > 1:
            name = "an axis under the ellipsis" if label in _UNNAMED else f"the label {label!r}"
            raise invalid_argument(
                "einsum", f"{name} of {equation!r} has several sizes in {[*map(list, shapes)]}"
            )
        sizes[label] = estimate(min(known, default=None))  # type: ignore[type-var]
        if any(shapes[i][axis] is None for i, axis in full):
            doubts += itertools.pairwise(full)

    operands, terms = [], []
    for i, labels in enumerate(inputs):
        distinct = _distinct(labels)
        kept = [c for c in distinct if i in holders[c] and (c in output or len(holders[c]) > 1)]
        summed = [axis for axis, c in enumerate(distinct) if c not in kept]
        operands.append(_Operand(labels, labels != distinct, summed))
        terms.append("".join(kept))

    def growth(choice: tuple[_Product, str]) -> tuple[bool, int]:
        step, labels = choice
        a, b = terms[step.left], terms[step.right]
        result, *sources = (math.prod(sizes[c] for c in term) for term in (labels, a, b))
        return set(a).isdisjoint(b), result - sum(sources)

    # Greedily takes the pair that shrinks the data most, leaving outer products for last.
    products = []
    while len(terms) > 1:
        pairs = itertools.combinations(range(len(terms)), 2)
        step, labels = min((_product(terms, *pair, output) for pair in pairs), key=growth)
        terms[step.left] = labels
        del terms[step.right]
        products.append(step)
    return _Plan(operands, doubts, products, [terms[0].index(c) for c in _distinct(output)], output)


def _diagonal_index(labels: str, sizes: dict[str, int], beside: Tensor) -> list[Tensor]:
    """An index for each axis, which together walk the distinct labels."""
    distinct = _distinct(labels)
    walks = {}
    for later, c in enumerate(reversed(distinct)):
        steps = _C.iota(sizes[c], int64, beside)
        walks[c] = _C.unsqueeze(steps, (-1,) * later) if later else steps
    return [walks[c] for c in labels]


def _prepared(x: Tensor, operand: _Operand) -> Tensor:
    if operand.repeats:
        sizes = dict(zip(operand.labels, x.shape, strict=True))
        x = _C.take(x, _diagonal_index(operand.labels, sizes, x), 0, "einsum")
    return _C.sum(x, operand.summed, False) if operand.summed else x


def _multiplied(a: Tensor, b: Tensor, step: _Product) -> Tensor:
    a, b = _C.transpose(a, step.left_order), _C.transpose(b, step.right_order)
    shape, cut = a.shape, a.ndim - step.inner
    batch, rows, columns = (
        shape[: step.batch],
        shape[step.batch : cut],
        b.shape[step.batch + step.inner :],
    )
    if not step.inner:
        return _C.reshape(a, [*shape, *[1] * len(columns)]) * _C.reshape(
            b, [*batch, *[1] * len(rows), *columns]
        )
    if batch and not rows and not columns:
        return _C.sum(a * b, list(range(cut, a.ndim)), False)
    inner = math.prod(shape[cut:])
    a = _C.reshape(a, [*batch, math.prod(rows), inner])
    b = _C.reshape(b, [*batch, inner, math.prod(columns)])
    return _C.reshape(_C.matmul(a, b, False, False), [*batch, *rows, *columns])


def _known_shapes(operands: Sequence[Tensor]) -> Shapes:
    for x in operands:
        require_tensor("einsum", "each operand", x)
    if _C.current_capture() is None:
        return tuple([(*x.shape,) for x in operands])
    return tuple(tuple(None if isinstance(n, Dim) else n for n in x.shape) for x in operands)


def einsum(equation: str, *operands: Tensor) -> Tensor:
    """The sum of products that an equation such as "bij,bjk->bik" describes.

    Each letter names an axis, and "..." any number of them. Axes that the output lacks are summed.
    With no "->", the output has the unnamed axes and then, in order, the letters that occur once.
    """
    if not isinstance(equation, str):
        raise wrong_type("einsum", "equation", "a str", equation)
    plan = _plan(equation, _known_shapes(operands))
    for (i, first), (j, second) in plan.doubts:
        holds = operands[i].shape[first] == operands[j].shape[second]
        check("einsum", holds, f"each label of {equation!r} must have one size", lambda: "several")
    values = list(map(_prepared, operands, plan.operands))
    for step in plan.products:
        values[step.left] = _multiplied(values[step.left], values.pop(step.right), step)
    result = _C.transpose(values[0], plan.order)
    if len(plan.output) > result.ndim:
        sizes = dict(zip(_distinct(plan.output), result.shape, strict=True))
        zeros = _C.full([sizes[c] for c in plan.output], 0, result.dtype, result)
        return _C.put(
            zeros, result, _diagonal_index(plan.output, sizes, result), 0, False, "einsum"
        )
    return _C.clone(result) if values[0] is operands[0] else result
