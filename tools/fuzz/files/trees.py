"""Changes one part of a JSON document or of a Protobuf message."""

import contextlib
import copy
import math
from collections.abc import Iterator, Sequence
from random import Random
from typing import Any

from google.protobuf.message import Message

INTEGERS = [0, 1, 2, 3, 4, 5, 8, 33, -1, -2, -5, 255, 2**16, 2**20, 2**27, 2**31 - 1, -(2**31)]
INTEGERS += [2**31, 2**32, 2**40, 2**62, 2**63 - 1, -(2**63), 2**64 - 1]
REALS = [0.0, -0.0, 0.5, -1.0, 2.0, 1e-30, 1e9, 1e30, 1e300, math.inf, -math.inf, math.nan]
TEXTS = ["", "x", "\0", "\ud800", "../x", "forward", "a" * 300, "bool", "int8", "int64", "float16"]
TEXTS += ["bfloat16", "float32", "float64", "complex64", "NHWC", "SAME"]
STRANGERS = [None, True, 1, 0.5, "x", [], [[]], [2**31] * 2, [1] * 40, {}, {"#": []}]

# By the name of a field, the texts that sound files have in it.
Words = dict[Any, list[str]]


def _is_list(node: Any) -> bool:
    return isinstance(node, list) or (hasattr(node, "MergeFrom") and not isinstance(node, Message))


def places(node: Any, field: Any = None) -> Iterator[tuple[Any, Any, Any, Any]]:
    """The holder, key, value and field name of each part."""
    if isinstance(node, Message):
        members = [(entry.name, value) for entry, value in node.ListFields()]
    elif isinstance(node, dict):
        members = list(node.items())
    else:
        members = list(enumerate(node))
    for key, value in members:
        name = field if isinstance(key, int) else key
        yield node, key, value, name
        if not isinstance(value, str | bytes | int | float | None):
            yield from places(value, name)


def words_of(trees: Sequence[Any]) -> Words:
    found: dict[Any, set[str]] = {}
    for tree in trees:
        for _, _, value, field in places(tree):
            if isinstance(value, str):
                found.setdefault(field, set()).add(value)
    return {field: sorted(texts) for field, texts in found.items()}


def odd_integer(rng: Random, near: int = 0) -> int:
    return rng.choice(INTEGERS) if rng.random() < 0.6 else near + rng.choice([-2, -1, 1, 2])


def _other_scalar(value: Any, rng: Random, texts: Sequence[str]) -> Any:
    if isinstance(value, bool):
        return not value
    if isinstance(value, int):
        return odd_integer(rng, value)
    if isinstance(value, float):
        return rng.choice(REALS)
    if isinstance(value, bytes) and value:
        at = rng.randrange(len(value))
        return value[:at] + rng.randbytes(rng.choice([0, 1, 1, 1, 2])) + value[at + 1 :]
    return rng.choice(texts if texts and rng.random() < 0.8 else TEXTS)


def _assign(holder: Any, key: Any, value: Any) -> None:
    with contextlib.suppress(ValueError, TypeError):  # The field cannot hold it.
        setattr(holder, key, value) if isinstance(holder, Message) else holder.__setitem__(
            key, value
        )


def mutate(tree: Any, rng: Random, words: Words) -> None:
    everything = list(places(tree))
    holder, key, value, field = rng.choice(everything)
    kin = [
        other for _, _, other, name in everything if name == field and type(other) is type(value)
    ]
    chance = rng.random()
    if chance < 0.1:
        holder.ClearField(key) if isinstance(holder, Message) else holder.__delitem__(key)
    elif chance < 0.15 and isinstance(holder, list | dict):
        holder[key] = copy.deepcopy(rng.choice(STRANGERS))
    elif _is_list(value):
        items = [item for other in kin for item in other] or [1]
        value.extend(copy.deepcopy(rng.choices(items, k=rng.choice([1, 1, 1, 2, 33]))))
    elif isinstance(value, Message):
        value.CopyFrom(copy.deepcopy(rng.choice(kin)))
    elif chance < 0.3 or isinstance(value, dict):
        _assign(holder, key, copy.deepcopy(rng.choice(kin)))
    else:
        _assign(holder, key, _other_scalar(value, rng, words.get(field, ())))
