"""Matching a checkpoint with the tensors of a layer."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from paddle import _C
from paddle._C import Tensor
from paddle.framework import _mode


class IncompatibleKeys(NamedTuple):
    """What was not loaded. A key whose shape differs is in both lists."""

    missing_keys: list[str]
    unexpected_keys: list[str]


def load_state(
    targets: Mapping[str, Tensor], source: Mapping[str, Any], strict: bool, assign: bool
) -> IncompatibleKeys:
    """Copies each value of `source` into its target. If this raises, nothing was written."""
    if _mode.state.is_static:
        from paddle.static.scope import to_array
        from paddle.static.variable import held_in_scope

        arrays = {key: to_array(value) for key, value in source.items()}
        with _mode.running():
            held = {key: held_in_scope(target) for key, target in targets.items()}
            return load_state(held, arrays, strict, False)
    values: dict[str, Tensor] = {}
    skipped: dict[str, str] = {}
    for key, target in targets.items():
        if key not in source:
            skipped[key] = "it is not in the state dict"
            continue
        value = _as_tensor(key, source[key])
        if value.shape != target.shape:
            skipped[key] = f"its shape is {list(target.shape)}, but got {list(value.shape)}"
        elif value.dtype != target.dtype and not assign:
            raise AssertionError(
                f"set_state_dict: {key} has dtype {target.dtype}, but got {value.dtype}"
            )
        else:
            values[key] = value

    unexpected = [key for key in source if key not in values]
    if strict and (skipped or unexpected):
        faults = [f"{key}: {reason}" for key, reason in skipped.items()]
        faults += [f"{key}: the layer has no such key" for key in unexpected if key not in targets]
        raise RuntimeError("load_state_dict: the keys do not match\n  " + "\n  ".join(faults))
    for key, reason in skipped.items():
        warnings.warn(f"Skip loading for {key}: {reason}.", stacklevel=3)

    # A value may be another target, as when two weights trade places.
    overwritten = () if assign else {targets[key].data_ptr() for key in values}
    for key in values:
        if values[key].data_ptr() in overwritten and source[key] is not targets[key]:
            values[key] = _C.clone(values[key])
    for key, value in values.items():
        if assign:
            targets[key]._share(value)
        else:
            _C.assign_(targets[key].detach(), value)
    return IncompatibleKeys(list(skipped), unexpected)


def _as_tensor(key: str, value: Any) -> Tensor:
    if isinstance(value, Tensor):
        return value.detach()
    if isinstance(value, np.ndarray | np.generic):
        return _C.from_numpy(np.asarray(value), "cpu")
    raise AssertionError(
        f"set_state_dict: {key} must be a tensor or an array, but got {type(value).__name__}"
    )
