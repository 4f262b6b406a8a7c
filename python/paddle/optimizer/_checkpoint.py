"""Optimizer state to and from `state_dict` entries, whose keys hold the parameters' names."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from paddle import _C
from paddle._C import Tensor

State = dict[str, Tensor]
# A parameter's name, and its rank among the parameters that have this name.
Owner = tuple[str, int]

MASTER = "master_weights"

_GENERATED_NAME = re.compile(
    r"(.+_\d+\.[wb]|generated_tensor|eager_tmp|_eager_param_base)_\d+(_deepcopy_\d+)*"
)
_COUNTER = re.compile(r"(?<=_)\d+")


def _owners(params: Iterable[Tensor]) -> dict[Owner, Tensor]:
    seen: Counter[str] = Counter()
    owners = {}
    for param in params:
        owners[param.name, seen[param.name]] = param
        seen[param.name] += 1
    return owners


def to_entries(
    states: Mapping[Tensor, State], params: list[Tensor], slots: Sequence[str], label: str | None
) -> dict[str, Any]:
    everyone = _owners(dict.fromkeys([*params, *states]))
    owned = {owner: states[param] for owner, param in everyone.items() if param in states}
    entries: dict[str, Any] = {}
    for slot in slots:
        for (name, rank), state in owned.items():
            parts = (name, "fp32_master_0" if MASTER in state else None, label, slot, str(rank))
            key = state[slot].name = "_".join(filter(None, parts))
            entries[key] = state[slot]
    for (name, rank), state in owned.items():
        if MASTER in state:
            state[MASTER].name = f"{name}_fp32_master_0"
            entries.setdefault(MASTER, {})[f"{name}@{rank}" if rank else name] = state[MASTER]
    return entries


def _parse(
    entries: Mapping[str, Any], slots: Sequence[str], label: str | None
) -> dict[Owner, dict[str, Any]]:
    infix = f"(?:_{re.escape(label)})?" if label else ""
    key_format = re.compile(rf"(.+?)(?:_fp32_master_\d+)?{infix}_({'|'.join(slots)})_(\d+)")
    saved: defaultdict[Owner, dict[str, Any]] = defaultdict(dict)
    for key, value in entries.items():
        if slots and (match := key_format.fullmatch(str(key))):
            saved[match[1], int(match[3])][match[2]] = value
    tensor_keys = [key for key, value in entries.items() if isinstance(value, (Tensor, np.ndarray))]
    if slots and tensor_keys and not saved:
        raise AssertionError(
            f"set_state_dict: needs keys such as '<parameter>_{slots[0]}_0', but got "
            f"{tensor_keys[0]!r}, which belongs to a model or another kind of optimizer"
        )

    # PaddlePaddle's last number counts the optimizers that a parameter has had.
    uses = Counter(name for name, _ in saved)
    parsed = {(name, n if uses[name] > 1 else 0): state for (name, n), state in saved.items()}
    for key, value in entries.get(MASTER, {}).items():
        name, _, rank = key.rpartition("@")
        owner = (name, int(rank)) if name and rank.isdigit() else (key, 0)
        parsed.setdefault(owner, {})[MASTER] = value
    return parsed


def _by_kind(owners: Iterable[Owner]) -> dict[str, list[Owner]]:
    """Owners whose names differ only in generated counters, each list in order of creation."""
    kinds = defaultdict(list)
    for owner in sorted(owners, key=lambda o: ([int(n) for n in _COUNTER.findall(o[0])], o[1])):
        name = owner[0]
        kinds[_COUNTER.sub("*", name) if _GENERATED_NAME.fullmatch(name) else name].append(owner)
    return kinds


def from_entries(
    entries: Mapping[str, Any], params: list[Tensor], slots: Sequence[str], label: str | None
) -> dict[Tensor, dict[str, Any]]:
    """The saved values of each parameter that has some.

    Generated names count the layers that a process has built, so a model's second copy has
    `linear_2` where the first had `linear_0`. Unless one set of names includes the other,
    parameters of each kind pair off in order of creation, and their numbers must agree.
    """
    saved, owners = _parse(entries, slots, label), _owners(params)
    trainable = {owner for owner, param in owners.items() if not param.stop_gradient}
    if saved.keys() <= owners.keys() or trainable <= saved.keys():
        return {param: saved[owner] for owner, param in owners.items() if owner in saved}

    matched: dict[Tensor, dict[str, Any]] = {}
    trainable_kinds, all_kinds = _by_kind(trainable), _by_kind(owners)
    for kind, theirs in _by_kind(saved).items():
        ours = all_kinds[kind] if len(all_kinds[kind]) == len(theirs) else trainable_kinds[kind]
        if len(ours) != len(theirs):
            raise AssertionError(
                f"set_state_dict: the parameter names differ and cannot be paired off: the state "
                f"has {len(theirs)} like {kind!r}, and the optimizer trains {len(ours)}. Building "
                "the model inside paddle.utils.unique_name.guard() gives the same names each time"
            )
        matched |= {owners[a]: saved[b] for a, b in zip(ours, theirs, strict=True)}
    return matched


def fill(state: State, saved: Mapping[str, Any], param: Tensor) -> None:
    """Copies `saved` into a fresh `state`. A master weight that was not saved keeps its value."""
    for slot, tensor in state.items():
        if slot not in saved:
            if slot == MASTER:
                continue
            raise AssertionError(f"set_state_dict: the state has no {slot} for {param.name}")
        value = saved[slot]
        value = (
            value.detach() if isinstance(value, Tensor) else _C.from_numpy(np.asarray(value), "cpu")
        )
        if value.shape != tensor.shape and not value.size == tensor.size == 1:
            raise AssertionError(
                f"set_state_dict: {slot} of {param.name} needs shape {list(tensor.shape)}, "
                f"but got {list(value.shape)}"
            )
        _C.assign_(tensor, _C.reshape(value, ()) if value.size == 1 else value)
