"""What builtins, `paddle.stack` and `paddle.concat` do with values known only at run time."""

from __future__ import annotations

import functools
import itertools
import math
import operator
from collections.abc import Callable
from types import BuiltinMethodType
from typing import Any

from paddle import _C
from paddle._C import CaptureError, Dim, Tensor
from paddle.jit import _nested, _observe
from paddle.jit._control import cond
from paddle.jit._control_loop import Walk
from paddle.jit._control_values import (
    GrowingList,
    Truth,
    as_number,
    conjunction,
    is_symbolic,
    negation,
    none_of,
    number_type,
    only_element,
    truth,
)
from paddle.tensor._support import into
from paddle.tensor.joining import concat, stack

# A function that stands in for a builtin returns NotImplemented for a call that Python can make.


def _is_integer(value: object) -> bool:
    return isinstance(value, int | Dim)


def _greatest(a: Any, b: Any) -> Any:
    return -Dim.of("min", -a, -b)


def _len(value: Any) -> Any:
    if isinstance(value, GrowingList):
        return value.length()
    if isinstance(value, Walk) and value.items is None:
        return _greatest(value.length, 0)
    return value.shape[0] if isinstance(value, Tensor) and value.ndim else NotImplemented


def _range(*bounds: Any) -> Any:
    if not (any(map(is_symbolic, bounds)) and len(bounds) <= 3):
        return NotImplemented
    sizes = [_C.as_size(bound) for bound in bounds]
    if not any(map(is_symbolic, sizes)):
        return range(*sizes)
    start, stop, step = (0, *sizes, 1) if len(sizes) == 1 else (*sizes, 1)[:3]
    if isinstance(step, int) and step == 0:
        raise ValueError("range() arg 3 must not be zero")
    return Walk.over_range(start, stop, step)


def _number(kind: type, value: Any = None, *others: Any) -> Any:
    if others or not (is_symbolic(value) or (kind is bool and isinstance(value, GrowingList))):
        return NotImplemented
    if kind is bool:
        result = truth(value)
        return result if isinstance(result, bool) else as_number(result, bool)
    if isinstance(value, Dim):
        return value if kind is int else as_number(_C.number(value), kind)
    return as_number(only_element(value.detach(), kind.__name__), kind)


def _math(name: str, kind: type, value: Any, *others: Any) -> Any:
    if others or not is_symbolic(value):
        return NotImplemented
    return as_number(getattr(_C, name)(_number(float, value)), kind)


def _abs(value: Any) -> Any:
    return _greatest(value, -value) if isinstance(value, Dim) else NotImplemented


def _extreme(replaces: Callable[[Any, Any], Any], *values: Any) -> Any:
    if len(values) == 1:
        values = tuple(values[0]) if isinstance(values[0], list | tuple) else ()
    if not any(map(is_symbolic, values)):
        return NotImplemented

    def better(best: Any, other: Any) -> Any:
        if _is_integer(best) and _is_integer(other):
            return Dim.of("min", best, other) if replaces is operator.lt else _greatest(best, other)
        return cond(replaces(other, best), lambda: other, lambda: best)

    return functools.reduce(better, values)


def _stands_for(value: Any) -> type | None:
    if isinstance(value, GrowingList):
        return list
    return number_type(value) if isinstance(value, Dim | Tensor) else None


def _isinstance(value: Any, kinds: Any) -> Any:
    if (kind := _stands_for(value)) is None:
        return NotImplemented
    return issubclass(kind, kinds)


def _type(value: Any, *others: Any) -> Any:
    return (not others and _stands_for(value)) or NotImplemented


def known(value: Any) -> Any:
    """`value`, for a use as text or as a key, where a stand-in would pass for something else."""
    parts = value if type(value) is tuple else [value]
    if _observe.is_guarded():  # An export has no exact sizes to fall back on, and shows -1.
        with _observe.unobserved():
            parts = _nested.leaves(value)
            _observe.before_text(parts)
    for part in parts:
        if is_symbolic(part) and number_type(part):
            raise CaptureError("a number that is known only at run time cannot be text or a key")
    return value


def _text(value: Any, *others: Any) -> Any:
    known(value)
    return NotImplemented


def _map(function: Any, *iterables: Any) -> Any:
    return _text(iterables) if _POSITIONAL.get(id(function)) is _text else NotImplemented


def compare(op: str, left: Any, right: Any) -> Any:
    """`in`, `not in`, `is` and `is not`, which an operand has no way to answer with a tensor."""
    if op in ("In", "NotIn"):
        holds = _contains(right, left)
    elif isinstance(right, bool) and _stands_for(left) is bool:
        holds = truth(left) if right else negation(truth(left))
    else:
        holds = left is right
    result = holds if op in ("In", "Is") else negation(holds)
    return result if isinstance(result, bool) else as_number(result, bool)


def _contains(container: Any, value: Any) -> Truth:
    if isinstance(value, Dim) and isinstance(container, range) and container.step == 1:
        return conjunction(value >= container.start, value < container.stop)
    is_table = isinstance(container, dict | set | frozenset)
    is_sequence = isinstance(container, list | tuple | range)
    if is_symbolic(value) and number_type(value) and (is_table or is_sequence):
        return negation(none_of(truth(value == item) for item in container))
    return (known(value) if is_table else value) in container


def _list(value: Any = None) -> Any:
    return value.copy() if isinstance(value, GrowingList) else NotImplemented


def _joined(op: str, *args: Any, **kwargs: Any) -> Any:
    items = args[0] if args else kwargs.get("x", kwargs.get("tensors"))
    if not isinstance(items, GrowingList):
        return NotImplemented
    axis = args[1] if len(args) > 1 else kwargs.get("axis", kwargs.get("dim", 0))
    return into(kwargs.get("out"), getattr(items, op)(operator.index(axis)))


def _enumerate(iterable: Any, start: Any = 0) -> Walk:
    inner = Walk.of(iterable)
    at, start = inner.at, _C.as_size(start)
    is_plain = at is None or (inner.items is not None and isinstance(start, int))
    return Walk(
        enumerate(inner, start) if is_plain else None,
        at and (lambda position: (start + position, at(position))),
        inner.length,
        inner.can_read_ahead,
    )


def _zip(*iterables: Any, strict: bool = False) -> Walk:
    walks = [Walk.of(iterable) for iterable in iterables]
    can_read_ahead = all(walk.can_read_ahead for walk in walks) and not strict
    if not walks or not all(walk.at for walk in walks):
        return Walk(zip(*walks, strict=strict), can_read_ahead=can_read_ahead)
    lengths = [walk.length for walk in walks if walk.length is not None]
    is_plain = all(walk.items is not None for walk in walks)
    if strict and (len(lengths) < len(walks) or (is_plain and len(set(lengths)) > 1)):
        return Walk(zip(*walks, strict=True), can_read_ahead=False)
    for length in lengths[1:] if strict else ():
        if not isinstance(matches := length == lengths[0], bool) or not matches:
            _C.require(_C.number(matches), "zip() arguments differ in length")
    return Walk(
        zip(*walks, strict=False) if is_plain else None,
        lambda position: tuple(walk.at(position) for walk in walks),  # type: ignore[misc]
        functools.reduce(functools.partial(Dim.of, "min"), lengths) if lengths else None,
        bool(lengths),
    )


def _reversed(iterable: Any) -> Walk:
    inner = Walk.of(iterable)
    at, length = inner.at, inner.length
    return Walk(
        None if inner.items is None else reversed(inner.items),  # type: ignore[call-overload]
        at and (lambda position: at(length - 1 - position)),
        length,
        inner.can_read_ahead,
    )


def _count(start: Any = 0, step: Any = 1) -> Walk:
    is_plain = not (is_symbolic(start) or is_symbolic(step))
    return Walk(
        itertools.count(start, step) if is_plain else None,
        (lambda position: start + position * step) if _is_integer(start + step) else None,
        can_read_ahead=False,
    )


# By the id of the function, since not every callable can be hashed.
WALKS: dict[int, Callable[..., Walk]] = {
    id(enumerate): _enumerate,
    id(zip): _zip,
    id(reversed): _reversed,
    id(itertools.count): _count,
}
_POSITIONAL: dict[int, Callable[..., Any]] = {
    id(len): _len,
    id(range): _range,
    id(abs): _abs,
    id(min): functools.partial(_extreme, operator.lt),
    id(max): functools.partial(_extreme, operator.gt),
    id(isinstance): _isinstance,
    id(type): _type,
    id(list): _list,
    id(map): _map,
    **{id(getattr(math, f)): functools.partial(_math, f, float) for f in ("sqrt", "log", "exp")},
    **{id(getattr(math, f)): functools.partial(_math, f, int) for f in ("ceil", "floor")},
    **{id(function): _text for function in (str, repr, ascii, format, hash)},
    **{id(kind): functools.partial(_number, kind) for kind in (bool, int, float)},
}
_JOINS = {id(stack): "stack", id(concat): "concat"}


def symbolic_call(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """The result of the call, or NotImplemented if the function itself can give it."""
    key = id(function)
    if key in _JOINS:
        return _joined(_JOINS[key], *args, **kwargs)
    if key in WALKS and any(isinstance(a, Walk) and a.items is None for a in args):
        return WALKS[key](*args, **kwargs)
    if key in _POSITIONAL and args and not kwargs:
        return _POSITIONAL[key](*args)
    if type(function) is BuiltinMethodType:
        if isinstance(function.__self__, str):
            known((*args, *kwargs.values()))
        elif args and isinstance(function.__self__, dict | set):
            known(args[0])
    return NotImplemented
