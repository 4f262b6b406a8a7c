"""Joins the Python values that different paths leave behind into tensors that a program passes on.

The paths of a `cond` are its two branches. Those of a loop are the way in and each trace of its
body. What is the same on all of them stays a Python value, and the rest becomes *leaves*.
"""

from __future__ import annotations

import copy
import dataclasses
import functools
import types
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NoReturn, TypeAlias

from paddle import _C
from paddle._C import CaptureError, Dim, Tensor
from paddle.framework.dtype import dtype_name, to_dtype
from paddle.jit import _observe
from paddle.jit._contents import equal
from paddle.jit._control_rows import Rows, newest_symbol, size_key, varying_axis
from paddle.jit._control_snapshot import RESIZED, Slot, Snapshot, Unmergeable
from paddle.jit._control_values import (
    NUMBER_DTYPES,
    UNBOUND,
    UNUSED,
    GrowingList,
    PartlyBound,
    as_number,
    element_type,
    negation,
    number_type,
)
from paddle.tensor._support import INEXACT

# Makes the joined value from the tensors of the leaves.
Builder: TypeAlias = Callable[[Sequence[Tensor]], Any]

_NUMBER_TYPES = list(NUMBER_DTYPES)


@dataclass
class Path:
    changes: dict[Slot, Any] = field(default_factory=dict)
    # Whether the code that follows this path may read a variable.
    reads: Callable[[str], bool] = lambda name: True


@dataclass
class Leaf:
    """A size is None where the paths disagree. Each path has a way to make its tensor."""

    shape: list[int | Dim | None]
    dtype: Any
    place: str
    makers: list[Callable[[], Tensor]] = field(default_factory=list)
    originals: Sequence[Tensor] = ()

    @property
    def is_inexact(self) -> bool:
        return to_dtype(self.dtype) in INEXACT

    def filled(self, value: Any) -> Tensor:
        shape = [0 if size is None else size for size in self.shape]
        if isinstance(value, Tensor | Dim):
            number = value if isinstance(value, Tensor) else _C.number(value)
            number = _C.transfer(_C.cast(number, self.dtype), self.place)
            return _C.clone(_C.expand(number, shape)) if shape else number
        return _C.full(shape, value, self.dtype, self.place)


def _same(a: Any, b: Any) -> bool:
    return size_key(a) == size_key(b) if type(a) is type(b) is Dim else equal(a, b)


def _describe(value: Any) -> str:
    if isinstance(value, Tensor) and not value._is_number():
        return f"a {dtype_name(value.dtype)} tensor of shape {list(value.shape)}"
    if value is UNBOUND:
        return "not set"
    if value is None or type(value) in (bool, int, float, str):
        return repr(value)[:40]
    if isinstance(value, dict):
        return f"a dict with keys {list(value)}"
    if isinstance(value, list | tuple):
        return f"a {type(value).__name__} of {len(value)}"
    return f"a {(number_type(value) or type(value)).__name__} object"


def parts(value: Any) -> dict[Any, Any] | None:
    """What a container holds, or None for anything else."""
    if isinstance(value, dict):
        return dict(value)
    if isinstance(value, list) or type(value) is tuple or hasattr(type(value), "_make"):
        return dict(enumerate(value))
    if isinstance(value, types.SimpleNamespace):
        return dict(vars(value))
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        names = getattr(value, "__dict__", None) or [f.name for f in dataclasses.fields(value)]
        return {name: getattr(value, name) for name in names}
    return None


def _with_parts(model: Any, values: dict[Any, Any]) -> Any:
    if isinstance(model, tuple):
        return getattr(type(model), "_make", tuple)(values.values())
    result = copy.copy(model)
    put = type(result).__setitem__ if isinstance(model, list | dict) else object.__setattr__
    for key, value in values.items():
        put(result, key, value)
    return result


def copy_containers(value: Any) -> Any:
    if (items := parts(value)) is None:
        return value
    return _with_parts(value, {key: copy_containers(item) for key, item in items.items()})


class Merge:
    """How to join `paths`, and `values`, which has one value for each path under each name.

    `first_symbol` tells the sizes that exist only inside a region. With the `condition` of two
    branches, a bool that mirrors it needs no leaf.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        paths: Sequence[Path],
        values: dict[str, Sequence[Any]],
        first_symbol: float,
        condition: Tensor | None = None,
    ) -> None:
        self.snapshot, self.first_symbol, self.condition = snapshot, first_symbol, condition
        self.leaves: list[Leaf] = []
        # Equal for two merges that pass the same things on.
        self.signature: list[Any] = []
        # Mutable containers that are copied although something else holds them.
        self.shared: list[tuple[str, Any]] = []
        self._builders: dict[tuple[int, ...], tuple[Builder, Any]] = {}
        self._built: dict[tuple[int, ...], Any] = {}
        self._slot: Slot | None = None
        self._resized: set[int] = set()

        changes = [self._rebind_resized_lists(path.changes) for path in paths]
        slots = dict.fromkeys(slot for changed in changes for slot in changed)
        self._changed_stores = {id(store.target) for store, _ in slots}
        self._values = {name: self._join(name, samples) for name, samples in values.items()}
        self._slots: dict[Slot, Builder] = {}
        for self._slot in slots:
            self._slots[self._slot] = self._join_slot(self._slot, paths, changes)

    def tensors(self, path: int) -> list[Tensor]:
        """The leaves of one path, whose capture must be the current one."""
        return [leaf.makers[path]() for leaf in self.leaves]

    def assign(self, tensors: Sequence[Tensor]) -> dict[str, Any]:
        """Stores what the leaves stand for, and returns the joined `values`."""
        self._built = {}
        for (store, key), build in self._slots.items():
            store.write(key, build(tensors))
        values = {name: build(tensors) for name, build in self._values.items()}
        # A leaf that may be an item of a growing list must not be written to either.
        for items in (*self._built.values(), *(store.target for store, _ in self._slots)):
            if type(items) is GrowingList:
                held = {id(item) for item, _ in items.sources}
                for leaf, tensor in zip(self.leaves, tensors, strict=True):
                    if not held.isdisjoint(map(id, leaf.originals)):
                        items.sources.append((tensor, tensor.inplace_version))
        return values

    def copies(self) -> list[tuple[str, Any]]:
        """The `shared` containers and the copies that `assign` made of them."""
        ids = {id(container): name for name, container in self.shared}
        made = [(ids[i], value) for key, value in self._built.items() for i in key if i in ids]
        return self.shared + made

    def _is_own(self, holder: Slot | None) -> bool:
        name = self.snapshot.variables.get(holder[0]) if holder else None  # type: ignore[call-overload]
        return name in self.snapshot.roots.own_variables

    def _rebind_resized_lists(self, changes: dict[Slot, Any]) -> dict[Slot, Any]:
        """Counts a change in the length of a list as an assignment to the variables with it."""
        rebound = {slot: value for slot, value in changes.items() if slot[1] is not RESIZED}
        for (store, key), items in changes.items():
            if key is RESIZED:
                holders = self.snapshot.holders[id(store.target)]
                if _observe.is_outside_state(store.target) or not all(map(self._is_own, holders)):
                    raise CaptureError(
                        f"the length of {store.name} changes under a tensor condition, which needs "
                        "a list made by this function and kept only in its local variables"
                    )
                self._resized.add(id(store.target))
                for holder in filter(None, holders):
                    rebound.setdefault(holder, store.target)
                rebound = {s: items if v is store.target else v for s, v in rebound.items()}
        return rebound

    def _join_slot(
        self, slot: Slot, paths: Sequence[Path], changes: list[dict[Slot, Any]]
    ) -> Builder:
        store, key = slot
        if isinstance(store, Unmergeable):
            kind = type(store.target).__name__
            raise CaptureError(f"the {kind} {store.name} changes under a tensor condition")
        variable = self.snapshot.variables.get(store)  # type: ignore[call-overload]
        before = store.before.get(key, UNBOUND)
        samples = [
            changed.get(slot, before) if variable is None or path.reads(variable) else UNUSED
            for path, changed in zip(paths, changes, strict=True)
        ]
        self.signature.append(slot)
        used = [sample for sample in samples if sample is not UNUSED]
        if all(sample is before for sample in used):
            return self._fixed(before if used else UNUSED)
        is_partial = any(s is UNBOUND or isinstance(s, PartlyBound) for s in used)
        if is_partial and variable in self.snapshot.roots.checked_variables:
            return self._partly_bound(variable, samples)
        return self._join(store.label(key), samples)

    def _partly_bound(self, name: str, samples: list[Any]) -> Builder:
        pairs = [
            (s.value, s.is_bound) if isinstance(s, PartlyBound)
            else (UNUSED, False) if s is UNBOUND
            else (s, UNUSED if s is UNUSED else True)
            for s in samples
        ]  # fmt: skip
        value, is_bound = (self._join(name, column) for column in zip(*pairs, strict=True))

        def build(tensors: Sequence[Tensor]) -> Any:
            bound = is_bound(tensors)
            return UNBOUND if bound is False else PartlyBound(name, value(tensors), bound)

        return build

    def _fixed(self, value: Any) -> Builder:
        self.signature.append(value is UNUSED)
        return lambda tensors: value

    def _refuse(self, name: str, a: Any, b: Any) -> NoReturn:
        first, second = _describe(a), _describe(b)
        where = "in one branch" if self.condition is not None else "at one turn of the loop"
        raise CaptureError(
            f"{name} is {first} {where} and {'a different one' if first == second else second} "
            f"{'in the other' if self.condition is not None else 'at another'}, "
            f"which a tensor condition cannot choose between"
        )

    def _is_inner(self, size: Any) -> bool:
        return newest_symbol(size) > self.first_symbol

    def _join(self, name: str, samples: Sequence[Any]) -> Builder:
        used = [sample for sample in samples if sample is not UNUSED]
        if not used:
            return self._fixed(UNUSED)
        first = used[0]
        if all(_same(first, other) for other in used[1:]):
            if id(first) in self._resized:
                raise CaptureError(f"{name} holds a list that grows under a tensor condition")
            may_hold_tensors = (
                isinstance(first, Tensor | Rows | GrowingList) or parts(first) is not None
            )
            is_outer = len(used) > 1 or id(first) in self.snapshot.holders or not may_hold_tensors
            if is_outer and not self._is_inner(first):
                return self._fixed(first)
        if all(map(number_type, used)):
            return self._number(samples, used)

        # What is one object on every path is one object afterwards.
        key = tuple(map(id, samples))
        if key not in self._builders:
            self._builders[key] = self._join_objects(name, samples, used), samples
        make = self._builders[key][0]

        def build(tensors: Sequence[Tensor]) -> Any:
            if key not in self._built:
                self._built[key] = make(tensors)
            return self._built[key]

        return build

    def _join_objects(self, name: str, samples: Sequence[Any], used: list[Any]) -> Builder:
        if any(isinstance(sample, Tensor) and not sample._is_number() for sample in used):
            return self._tensor(name, samples, used)
        if isinstance(used[0], Rows):
            return self._rows(name, [[] if sample is UNUSED else [sample] for sample in samples])
        for sample in used:
            self._check_copy(name, sample)
        if all(type(sample) in (list, GrowingList) for sample in used):
            lengths = {len(sample) if type(sample) is list else None for sample in used}
            if len(lengths) > 1 or None in lengths:
                return self._growing(name, samples, used)
        model, keys = used[0], parts(used[0])
        for other in used[1:]:
            if keys is None or type(other) is not type(model) or [*(parts(other) or ())] != [*keys]:
                self._refuse(name, model, other)
        assert keys is not None
        tables = [None if sample is UNUSED else parts(sample) for sample in samples]
        is_indexed = isinstance(model, list | tuple | dict)
        self.signature.append(len(keys))
        children = {
            key: self._join(
                f"{name}[{key!r}]" if is_indexed else f"{name}.{key}",
                [UNUSED if table is None else table[key] for table in tables],
            )
            for key in keys
        }
        return lambda tensors: _with_parts(model, {k: b(tensors) for k, b in children.items()})

    def _check_copy(self, name: str, container: Any) -> None:
        """The joined container is a new one, which an alias of an old one does not follow."""
        if id(container) in self._changed_stores:
            raise CaptureError(f"{name} is both changed and replaced under a tensor condition")
        if isinstance(container, tuple) or id(container) in self._resized:
            return
        holders = self.snapshot.holders.get(id(container))
        is_private = holders is None or (holders == [self._slot] and self._is_own(self._slot))
        if not is_private or _observe.is_outside_state(container):
            self.shared.append((name, container))

    def _add_leaf(self, leaf: Leaf) -> int:
        self.signature.append(([*map(size_key, leaf.shape)], leaf.dtype))
        self.leaves.append(leaf)
        return len(self.leaves) - 1

    def _number(self, samples: Sequence[Any], used: list[Any]) -> Builder:
        condition = self.condition
        if condition is not None and all(type(sample) is bool for sample in samples):
            return lambda tensors: as_number(condition if samples[0] else negation(condition), bool)  # type: ignore[arg-type]
        kind = max(map(number_type, used), key=_NUMBER_TYPES.index)  # type: ignore[arg-type]
        assert kind is not None
        leaf = Leaf([], NUMBER_DTYPES[kind], "cpu")
        leaf.makers = [self._maker(leaf, sample) for sample in samples]
        position = self._add_leaf(leaf)
        self.signature.append(kind)
        return lambda tensors: as_number(tensors[position], kind)

    def _maker(self, leaf: Leaf, sample: Any) -> Callable[[], Tensor]:
        if isinstance(sample, Tensor) and not sample._is_number():
            return lambda: sample
        return lambda: leaf.filled(0 if sample is UNUSED else sample)

    def _common_size(self, sizes: Sequence[int | Dim]) -> int | Dim | None:
        agree = len({size_key(size) for size in sizes}) == 1
        return sizes[0] if agree and not self._is_inner(sizes[0]) else None

    def _tensor(self, name: str, samples: Sequence[Any], used: list[Any]) -> Builder:
        tensors = [x for x in used if isinstance(x, Tensor) and not x._is_number()]
        model = tensors[0]
        for x in tensors:
            if (x.ndim, x.dtype, x._device()) != (model.ndim, model.dtype, model._device()):
                self._refuse(name, model, x)
        shape = [
            self._common_size(sizes) for sizes in zip(*(x.shape for x in tensors), strict=True)
        ]
        for sample in used:
            if not any(sample is x for x in tensors) and not self._can_fill(model, shape, sample):
                pair = (model, sample) if model is used[0] else (sample, model)
                self._refuse(name, *pair)
        leaf = Leaf(shape, model.dtype, model._device()[0], originals=tensors)
        leaf.makers = [self._maker(leaf, sample) for sample in samples]
        position = self._add_leaf(leaf)
        return lambda tensors: tensors[position]

    def _can_fill(self, model: Tensor, shape: list[Any], value: Any) -> bool:
        """A number stands for a tensor of one element, and a zero for the start of any sum."""
        kind = number_type(value)
        if kind is None or any(size is None for size in shape):
            return False
        if _NUMBER_TYPES.index(kind) > _NUMBER_TYPES.index(element_type(model)):
            return False
        starts_sum = self.condition is None and type(value) in (int, float) and value == 0
        return starts_sum or all(isinstance(size, int) and size == 1 for size in shape)

    def _growing(self, name: str, samples: Sequence[Any], used: list[Any]) -> Builder:
        items = [item for sample in used if type(sample) is list for item in sample]
        if not all(isinstance(item, Tensor) and not item._is_number() for item in items):
            raise CaptureError(
                f"the length of {name} depends on a tensor, so it can hold only tensors"
            )
        sources = [(item, item.inplace_version) for item in items]
        sources += [source for s in used if type(s) is GrowingList for source in s.sources]
        rows = self._rows(
            name,
            [[] if s is UNUSED else [*s] if type(s) is list else [s.rows] for s in samples],
        )
        return lambda tensors: GrowingList(name, rows(tensors), list(sources))

    def _rows(self, name: str, samples: list[list[Tensor | Rows]]) -> Builder:
        """Each path has single items and runs of them."""
        pieces = [piece for sample in samples for piece in sample]
        tensors = [piece.data if isinstance(piece, Rows) else piece for piece in pieces]
        shapes = [p.item_shape() if isinstance(p, Rows) else p.shape for p in pieces]
        try:
            axis = varying_axis(shapes, self.first_symbol)
            (dtype,) = {x.dtype for x in tensors}
        except ValueError:
            raise CaptureError(
                f"the length of {name} depends on a tensor, so its items need one dtype, "
                "and shapes that differ along one axis at most"
            ) from None
        shape = [
            None if position == axis else next(size for size in sizes if not self._is_inner(size))
            for position, sizes in enumerate(zip(*shapes, strict=True))
        ]
        data = Leaf([None, *shape] if axis is None else shape, dtype, tensors[0]._device()[0])
        bounds = Leaf([None], "int64", "cpu")

        @functools.cache
        def gathered(path: int) -> Rows:
            runs = [p if isinstance(p, Rows) else Rows.of(p) for p in samples[path]]
            if not runs:
                return Rows(data.filled(0), None if axis is None else _C.sizes([0]), axis)
            return functools.reduce(lambda a, b: a.followed_by(b, axis), runs).joined_along(axis)

        def make(path: int, name: str) -> Tensor:
            return getattr(gathered(path), name)

        first = len(self.leaves)
        for leaf, part in [(data, "data"), (bounds, "bounds")][: 1 if axis is None else 2]:
            leaf.makers = [functools.partial(make, path, part) for path in range(len(samples))]
            self._add_leaf(leaf)
        return lambda tensors: Rows(
            tensors[first], None if axis is None else tensors[first + 1], axis
        )
