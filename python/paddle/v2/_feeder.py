"""Turns a batch of samples into the tensors of data layers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from paddle import _C
from paddle._C import Tensor
from paddle._earlier import SEQUENCES, column, stacked, unsupported
from paddle._errors import invalid_argument, wrong_type
from paddle.trainer.PyDataProvider2 import DataType, InputType

Feeding = Mapping[str, int] | Sequence[str] | None
DataTypes = Sequence[tuple[str, InputType]]


def _indices(name: str, values: Sequence[Any], limit: int) -> np.ndarray:
    array = stacked("feed", name, values)
    if array.size != len(values) or (array.size and array.dtype.kind not in "iub"):
        raise invalid_argument(
            "feed", f"{name!r} takes single integers, but got {array.dtype} {array.shape[1:]}"
        )
    array = array.astype(np.int64, copy=False).reshape(-1)
    if array.size and array.view(np.uint64).max() >= limit:  # Negative ones wrap around.
        raise invalid_argument(
            "feed", f"{name!r} takes 0 to {limit - 1}, but got {array.min()} to {array.max()}"
        )
    return array


def _dense(name: str, samples: list[Any], dim: int) -> np.ndarray:
    array = stacked("feed", name, samples, np.float32)
    if array.size != len(samples) * dim:
        raise invalid_argument(
            "feed", f"a sample of {name!r} is {dim} floats, but got shape {array.shape[1:]}"
        )
    return array.reshape(len(samples), dim)


def _sparse(name: str, samples: list[Any], kind: InputType) -> list[np.ndarray]:
    """Positions and values, padded with zeros to the longest sample."""
    has_values = kind.type == DataType.SparseValue
    try:
        lengths = np.array([len(sample) for sample in samples])
        entries = [entry for sample in samples for entry in sample]
        given = [position for position, _ in entries] if has_values else entries
    except (TypeError, ValueError):
        need = "(position, value) pairs" if has_values else "positions"
        raise invalid_argument("feed", f"each sample of {name!r} must list {need}") from None
    present = np.arange(max(lengths.max(), 1)) < lengths[:, None]
    positions, values = np.zeros(present.shape, np.int64), np.zeros(present.shape, np.float32)
    positions[present] = _indices(name, given, kind.dim)
    values[present] = [value for _, value in entries] if has_values else 1
    return [positions, values]


class Feeder:
    """Gives one tensor for each dense or index input, and two for each sparse one."""

    def __init__(self, types: DataTypes, feeding: Feeding, device: str) -> None:
        order = [name for name, _ in types] if feeding is None else feeding
        if isinstance(order, list | tuple):
            order = {name: position for position, name in enumerate(order)}
        if not isinstance(order, Mapping):
            raise wrong_type("feed", "feeding", "a dict or a list of names", feeding)
        for name, kind in types:
            if kind.seq_type:
                raise unsupported(f"data layer {name!r}", SEQUENCES)
            if name not in order:
                raise invalid_argument("feed", f"feeding has no column for {name!r}: {feeding}")
        self._columns = [(name, kind, order[name]) for name, kind in types]
        self._device = device

    def __call__(self, batch: Sequence[Any]) -> list[Tensor]:
        arrays = []
        for name, kind, position in self._columns:
            samples = column("feed", name, batch, position)
            if kind.type == DataType.Dense:
                arrays.append(_dense(name, samples, kind.dim))
            elif kind.type == DataType.Index:
                arrays.append(_indices(name, samples, kind.dim))
            else:
                arrays += _sparse(name, samples, kind)
        return [_C.from_numpy(array, self._device) for array in arrays]


def declare_inputs(capture: _C.Capture, types: DataTypes, device: str) -> list[Tensor]:
    """The inputs of a program that takes what a `Feeder` gives, for any batch size."""
    batch = _C.Dim()
    layouts: list[tuple[list[Any], str]] = []
    for _, kind in types:
        if kind.type == DataType.Dense:
            layouts.append(([batch, kind.dim], "float32"))
        elif kind.type == DataType.Index:
            layouts.append(([batch], "int64"))
        else:
            shape = [batch, _C.Dim()]
            layouts += (shape, "int64"), (shape, "float32")
    return [capture.input(shape, dtype, device, True) for shape, dtype in layouts]
