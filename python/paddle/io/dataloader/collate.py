"""From a list of samples to one batch, and from that batch's arrays to tensors."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Mapping, Sequence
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


def map_fields(function: Callable[[Any], Any], batch: Any) -> Any:
    """`function` of each field of a batch, whose sequences become lists and its mappings dicts."""
    if isinstance(batch, (list, tuple)):
        return [map_fields(function, field) for field in batch]
    if not isinstance(batch, (Tensor, np.ndarray)) and isinstance(batch, Mapping):
        return {key: map_fields(function, value) for key, value in batch.items()}
    return function(batch)


def default_convert_fn(batch: Any) -> Any:
    """Leaves one sample unbatched, with its sequences as lists and its mappings as dicts."""
    return map_fields(lambda field: field, batch)


def is_numeric(field: Any) -> bool:
    return isinstance(field, np.ndarray) and field.dtype.kind in "biufc"


def to_tensors(batch: Any, device: str | None) -> Any:
    """What a loader yields: numeric arrays become tensors, all on `device` and with no history."""

    def convert(field: Any) -> Any:
        if isinstance(field, Tensor):
            return _C.transfer(field.detach(), device)
        return _C.from_numpy(field, device) if is_numeric(field) else field

    return map_fields(convert, batch)
