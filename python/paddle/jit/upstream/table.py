"""The table from operators to the rules that compute them.

A rule is a function. Its parameters take the operands in order, and else the attributes of their
names, so it does not matter that releases differ in which is which. An annotation from `values`
converts its argument. `Known`, `Steady`, `Product` and `TensorArray` instead make the rule apply to
such values only, and a rule may also decline by returning None. Then the next rule is tried.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import paddle
from paddle.jit.upstream import values
from paddle.jit.upstream.values import Value

Rule = Callable[[Mapping[Any, Value], Mapping[str, Any]], Value]
Function = TypeVar("Function", bound=Callable[..., Any])

RULES: dict[str, list[Rule]] = {}

_CONVERTERS: dict[str, Callable[[Any], Any]] = {
    "Tensor": values.as_tensor,
    "Tensors": values.as_tensors,
    "Number": values.as_number,
    "Numbers": values.as_numbers,
    "Size": values.as_size,
    "Sizes": values.as_sizes,
    "DataType": values.as_dtype,
    "Any": values.as_attribute,
}
_GUARDS = {
    kind.__name__: kind
    for kind in (values.Known, values.Steady, values.Product, values.TensorArray)
}
_REQUIRED = object()


class _Bound:
    def __init__(self, function: Any) -> None:
        self._function = function

    @functools.cached_property
    def _signature(self) -> tuple[list[Any], list[Any]]:
        function = self._function
        names = function.__code__.co_varnames[: function.__code__.co_argcount]
        defaults = function.__defaults__ or ()
        defaults = (_REQUIRED,) * (len(names) - len(defaults)) + defaults
        kinds = [function.__annotations__[name].removesuffix(" | None") for name in names]
        guards = [(i, _GUARDS[kind]) for i, kind in enumerate(kinds) if kind in _GUARDS]
        return guards, [*zip(range(len(names)), names, map(_CONVERTERS.get, kinds), defaults)]  # noqa: B905

    def __call__(self, operands: Mapping[Any, Value], attributes: Mapping[str, Any]) -> Value:
        guards, parameters = self._signature
        for position, kind in guards:
            if type(operands.get(position)) is not kind:
                return None
        if not guards and operands.get(len(parameters)) is not None:
            raise TypeError(f"it takes at most {len(parameters)} operands")
        arguments = []
        for position, name, convert, default in parameters:
            value = operands.get(position)
            if value is None:
                value = operands.get(name, attributes.get(name))
            if value is not None:
                arguments.append(convert(value) if convert else value)
            elif default is _REQUIRED:
                raise TypeError(f"it lacks its `{name}`")
            else:
                arguments.append(default)
        return self._function(*arguments)


def rule(names: str, first: bool = False) -> Callable[[Function], Function]:
    """Registers a function for these operators. A special case comes `first`."""

    def register(function: Function) -> Function:
        bound = _Bound(function)
        for name in names.split():
            rules = RULES.setdefault(name, [])
            rules.insert(0 if first else len(rules), bound)
        return function

    return register


def _call_public(
    path: str, pairs: list[str], operands: Mapping[Any, Value], attributes: Mapping[str, Any]
) -> Value:
    arguments = [operands[i] for i in range(len(operands)) if i in operands]
    while arguments and arguments[-1] is None:
        arguments.pop()
    for i, value in enumerate(arguments):
        if value is not None:
            arguments[i] = (values.as_tensors if type(value) is list else values.as_tensor)(value)
    keywords = {}
    for pair in pairs:
        keyword, _, name = pair.partition("=")
        if (name := name or keyword) in operands:
            keywords[keyword] = values.as_number(operands[name])
        elif name in attributes:
            keywords[keyword] = attributes[name]
    return operator.attrgetter(path)(paddle)(*arguments, **keywords)


def public(module: str, lines: str) -> None:
    """Registers operators that are public functions of their operands.

    Each entry, up to a semicolon or a line's end, is `operator[=function] [keyword[=attribute]]...`
    """
    for entry in filter(None, map(str.split, lines.replace("\n", ";").split(";"))):
        name, _, function = entry[0].partition("=")
        call = functools.partial(_call_public, module + (function or name), entry[1:])
        RULES.setdefault(name, []).append(call)
