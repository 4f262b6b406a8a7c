"""Checking and showing the arguments with which a layer was built."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any


def describe(*values: Any, name: Any = None, **settings: Any) -> str:
    """Text for `extra_repr`, in the form of a call's arguments."""
    if name:
        settings["name"] = name
    return ", ".join([*map(str, values), *(f"{key}={value}" for key, value in settings.items())])


def one_of(layer: object, argument: str, value: Any, choices: Collection[Any]) -> Any:
    """`value`, which must be among `choices`."""
    if value not in choices:
        raise ValueError(
            f"{type(layer).__name__}: {argument} must be one of {list(choices)}, but got {value!r}"
        )
    return value


def check_rank(layer: object, rank: int, ranks: Collection[int]) -> None:
    if rank not in ranks:
        wanted = " or ".join(f"{each}D" for each in ranks)
        raise ValueError(f"{type(layer).__name__}: expected {wanted} input, but got {rank}D")


def synonym(name: str) -> Any:
    """A second name for a layer's attribute, through which it can be read and set."""
    return property(
        lambda layer: getattr(layer, name), lambda layer, value: setattr(layer, name, value)
    )
