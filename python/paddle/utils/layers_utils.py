"""Nests of lists, tuples and dicts. The order of a dict is that of its sorted keys."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any


def is_sequence(seq: Any) -> bool:
    return isinstance(seq, (dict, Sequence)) and not isinstance(seq, (str, bytes))


def to_sequence(nest: Any) -> Any:
    return nest if is_sequence(nest) else [nest]


def _children(nest: Any) -> Sequence[Any]:
    return [nest[key] for key in sorted(nest)] if isinstance(nest, dict) else nest


def flatten(nest: Any) -> list[Any]:
    """The leaves of `nest`."""
    return (
        [leaf for child in _children(nest) for leaf in flatten(child)]
        if is_sequence(nest)
        else [nest]
    )


def _packed(nest: Any, leaves: Iterator[Any]) -> Any:
    if not is_sequence(nest):
        return next(leaves)
    children = [_packed(child, leaves) for child in _children(nest)]
    if isinstance(nest, dict):
        packed = nest.copy()
        packed.update(zip(sorted(nest), children, strict=True))
        return packed
    return type(nest)(*children) if hasattr(nest, "_fields") else type(nest)(children)


def pack_sequence_as(structure: Any, flat_sequence: Sequence[Any]) -> Any:
    """The inverse of `flatten`: `structure` with these leaves."""
    if (count := len(flatten(structure))) != len(flat_sequence):
        raise ValueError(f"pack_sequence_as: needs {count} leaves, but got {len(flat_sequence)}")
    return _packed(structure, iter(flat_sequence))


def map_structure(func: Callable[..., Any], *structure: Any) -> Any:
    """`func` of the corresponding leaves of each nest, in the form of the first."""
    rows = zip(*map(flatten, structure), strict=True)
    return pack_sequence_as(structure[0], [func(*leaves) for leaves in rows])


def assert_same_structure(
    nest1: Any, nest2: Any, check_types: bool = True, skip_if: Callable[[Any], bool] | None = None
) -> None:
    """Raises unless the nests differ only in their leaves, and in parts that pass `skip_if`."""
    if (skip_if and (skip_if(nest1) or skip_if(nest2))) or not (
        is_sequence(nest1) or is_sequence(nest2)
    ):
        return
    forms = [
        (sorted(nest) if isinstance(nest, dict) else len(nest)) if is_sequence(nest) else None
        for nest in (nest1, nest2)
    ]
    if forms[0] != forms[1]:
        raise ValueError(f"assert_same_structure: {nest1!r} and {nest2!r} differ in form")
    if check_types and type(nest1) is not type(nest2):
        raise TypeError(f"assert_same_structure: got a {type(nest1)} and a {type(nest2)}")
    for first, second in zip(_children(nest1), _children(nest2), strict=True):
        assert_same_structure(first, second, check_types, skip_if)


def convert_to_list(value: Any, n: int, name: str, dtype: Any = int) -> list[Any]:
    """`n` values, from one `dtype` or from a sequence of that length."""
    if isinstance(value, dtype):
        return [value] * n
    if not hasattr(value, "__len__") or len(value) != n:
        raise ValueError(f"{name} must be one {dtype.__name__} or {n}, but got {value!r}")
    return list(value)
