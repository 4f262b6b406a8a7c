"""From a list of samples to one batch, and from that batch's arrays to tensors."""

from __future__ import annotations

import numbers
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from paddle import _C
from paddle._C import Tensor


def _stack_arrays(batch: Sequence[Any]) -> np.ndarray:
    try:
        stacked = np.array(batch)  # Several times faster than np.stack on small samples.
        if stacked.shape[1:] == np.shape(batch[0]):
            return stacked
    except ValueError:
        pass
    shapes = list(dict.fromkeys(np.shape(sample) for sample in batch))
    raise ValueError(f"default_collate_fn: samples must have one shape, but got {shapes}")


def default_collate_fn(batch: Sequence[Any]) -> Any:
    """Stacks each field of the samples along a new first axis. Strings stay in a sequence."""
    sample = batch[0]
    if isinstance(sample, Tensor):
        return _C.stack(batch, 0)
    if isinstance(sample, (str, bytes)):
        return batch
    if isinstance(sample, (np.ndarray, np.generic, numbers.Number)):
        return _stack_arrays(batch)
    if isinstance(sample, Mapping):
        return {key: default_collate_fn([each[key] for each in batch]) for key in sample}
    if isinstance(sample, Sequence):
        if len(lengths := set(map(len, batch))) > 1:
            raise RuntimeError(
                f"default_collate_fn: samples must have one length, but got {sorted(lengths)}"
            )
        return [default_collate_fn(field) for field in zip(*batch, strict=True)]
    raise TypeError(
        "default_collate_fn: samples must be made of tensors, arrays, numbers, strings, lists "
        f"and dicts, but got {type(sample).__name__}"
    )


def default_convert_fn(batch: Any) -> Any:
    """Leaves one sample unbatched, with its sequences as lists and its mappings as dicts."""
    if isinstance(batch, Mapping):
        return {key: default_convert_fn(value) for key, value in batch.items()}
    if isinstance(batch, (list, tuple)):
        return [default_convert_fn(field) for field in batch]
    return batch


def to_tensors(batch: Any, device: str | None) -> Any:
    """What a loader yields: numeric arrays become tensors, all on `device` and with no history."""
    if isinstance(batch, Tensor):
        return _C.transfer(batch.detach(), device)
    if isinstance(batch, np.ndarray):
        return _C.from_numpy(batch, device) if batch.dtype.kind in "biufc" else batch
    if isinstance(batch, (list, tuple)):
        return [to_tensors(field, device) for field in batch]
    if isinstance(batch, Mapping):
        return {key: to_tensors(value, device) for key, value in batch.items()}
    return batch
