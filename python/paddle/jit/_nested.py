"""Values nested in lists, tuples, dicts and dataclasses. Dicts go in the order of their keys."""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from paddle._C import Tensor


def _is_record(value: Any) -> bool:
    return dataclasses.is_dataclass(value) and not isinstance(value, type)


def ordered_keys(mapping: Mapping[Any, Any]) -> list[Any]:
    if leaves(list(mapping), Tensor):  # Comparing these would be an op.
        return list(mapping)
    try:
        return sorted(mapping)
    except TypeError:
        return list(mapping)


def map_leaves(change: Callable[[Any], Any], value: Any, within: tuple[int, ...] = ()) -> Any:
    """`value` with `change(leaf)` for each leaf. A container that comes out the same is kept."""
    if id(value) in within:
        return change(value)
    within = (*within, id(value))
    if isinstance(value, list | tuple):
        items = [map_leaves(change, item, within) for item in value]
        if all(new is old for new, old in zip(items, value, strict=True)):
            return value
        return getattr(type(value), "_make", type(value))(items)
    if isinstance(value, dict):
        members, assign = {key: value[key] for key in ordered_keys(value)}, type(value).__setitem__
    elif _is_record(value):
        names = (field.name for field in dataclasses.fields(value))
        members = {name: getattr(value, name) for name in names if hasattr(value, name)}
        assign = object.__setattr__
    else:
        return change(value)
    result = value
    for key, old in members.items():
        if (new := map_leaves(change, old, within)) is not old:
            result = copy.copy(value) if result is value else result
            assign(result, key, new)
    return result


def leaves(value: Any, kind: Any = object) -> list[Any]:
    """Those that are instances of `kind`."""
    found = []

    def collect(leaf: Any) -> Any:
        if isinstance(leaf, kind):
            found.append(leaf)
        return leaf

    map_leaves(collect, value)
    return found


def pairs(pattern: Any, value: Any) -> list[tuple[Any, Any]]:
    """Each leaf of `pattern` that `value` has a counterpart for, with that counterpart."""
    if isinstance(pattern, list | tuple) and isinstance(value, list | tuple):
        members = list(zip(pattern, value, strict=False))
    elif isinstance(pattern, dict) and isinstance(value, dict):
        members = [(pattern[key], value[key]) for key in pattern if key in value]
    else:
        return [(pattern, value)]
    return [pair for member in members for pair in pairs(*member)]


def rebuild(structure: Any, tensors: Sequence[Any]) -> Any:
    """The results in the form that `Exported.output_structure` describes."""
    match structure:
        case int() if 0 <= structure < len(tensors):
            return tensors[structure]
        case {"list": list(items)}:
            return [rebuild(item, tensors) for item in items]
        case {"tuple": list(items)}:
            return tuple(rebuild(item, tensors) for item in items)
        case {"dict": list(pairs)}:
            return {rebuild(key, tensors): rebuild(item, tensors) for key, item in pairs}
        case {"constant": value}:
            return value
    raise ValueError(f"the results of a program cannot have the form {structure!r}")
