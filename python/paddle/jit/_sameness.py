"""A quick test that Python objects still hold what they did, by identity."""

from __future__ import annotations

import gc
from collections import OrderedDict
from collections.abc import Iterable, Mapping
from typing import Any

from paddle._C import dict_version, facts_hold
from paddle.jit._code import Origin, origin_of

# The kinds of fact, as `facts_hold` numbers them.
_ITEM, _MISSING, _ATTRIBUTE, _CONTENTS, _LENGTH = range(5)

Fact = tuple[int, Any, Any, Any]


class Sameness:
    """Most facts are about dicts. They are read again only after one of those has been written."""

    def __init__(self) -> None:
        self._facts: list[Fact] = []
        self._facts_of_dicts: list[Fact] = []
        self._dicts: list[Any] = []
        self._version = 0

    def holds(self) -> bool:
        version = dict_version(self._dicts)
        if version != self._version or not version:
            if not facts_hold(self._facts_of_dicts):
                return False
            self._version = version
        return facts_hold(self._facts)

    def watch_attributes(self, owner: Any, names: Iterable[str]) -> None:
        self._facts += [(_ATTRIBUTE, owner, name, getattr(owner, name)) for name in names]

    def watch_globals(
        self, namespace: dict[str, Any], present: Iterable[str], absent: Iterable[str]
    ) -> None:
        # A script's loop writes other globals between any two calls.
        self._facts += _items(namespace, present)
        self._facts += [(_MISSING, namespace, name, None) for name in absent]

    def watch_class(self, kind: type, names: Iterable[str]) -> None:
        (members,) = gc.get_referents(vars(kind))  # The dict itself is faster to read.
        self._dicts.append(kind)
        # A library's class may have hundreds of members.
        is_users = origin_of(kind.__module__) is Origin.USER
        no_others = _contents(members) if is_users else (_LENGTH, members, None, len(members))
        self._facts_of_dicts += [*_items(members, names), no_others]

    def watch_instance(self, attributes: Mapping[str, Any], names: Iterable[str]) -> None:
        self._dicts.append(attributes)
        self._facts_of_dicts += [*_items(attributes, names), _contents(attributes)]

    def watch_items(self, container: Any, views: Iterable[Any]) -> None:
        facts = [_contents(view) for view in views]
        # Reordering an OrderedDict is no write to the dict under it.
        can_be_reordered = issubclass(type(container), OrderedDict) and dict.__len__(container) > 1
        if issubclass(type(container), dict) and not can_be_reordered:
            self._dicts.append(container)
            self._facts_of_dicts += facts
        else:
            self._facts += facts


def _items(mapping: Mapping[str, Any], keys: Iterable[str]) -> list[Fact]:
    return [(_ITEM, mapping, key, mapping[key]) for key in keys]


def _contents(iterable: Any) -> Fact:
    items = tuple(iterable)
    return (_CONTENTS, iterable, None, items) if items else (_LENGTH, iterable, None, 0)
