"""Padding with a constant, or with elements of the tensor itself."""

from __future__ import annotations

from collections.abc import Sequence

from paddle import _C
from paddle._aliases import aliases
from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle._formula import T, Term, arithmetic
from paddle.framework.dtype import int64
from paddle.nn.functional._arguments import SPATIAL_FORMATS
from paddle.nn.functional._sizes import holds, items_of, truncated
from paddle.tensor._sizes import surely
from paddle.tensor._support import require_tensor

_MODES = ["constant", "reflect", "replicate", "circular"]


def _spatial_axes(x: Tensor, mode: str, data_format: str | None) -> range:
    formats = SPATIAL_FORMATS.get(x.ndim - 2)
    if formats is None:
        raise AssertionError(f"pad: {mode!r} needs 3 to 5 axes, but x is {list(x.shape)}")
    if data_format is None:
        return range(2, x.ndim)
    if data_format.upper() not in formats:
        raise AssertionError(
            f"pad: data_format must be one of {list(formats)} for x of shape {list(x.shape)}, "
            f"but got {data_format!r}"
        )
    return range(1, x.ndim - 1) if formats[data_format.upper()] else range(2, x.ndim)


@arithmetic
def _reflect(place: Term, before: Term, last: Term) -> Term:
    return last - T.abs(last - T.abs(place - before))


@arithmetic
def _replicate(place: Term, before: Term, last: Term) -> Term:
    return T.clip(place - before, 0, last)


@arithmetic
def _wrap(place: Term, before: Term, last: Term) -> Term:
    return (place - before) % (last + 1)


_SOURCES = {"reflect": _reflect, "replicate": _replicate, "circular": _wrap}


def _sources(mode: str, x: Tensor, axis: int, before: int, after: int) -> Tensor:
    """For each position along a padded axis, the position that it copies."""
    size = x.shape[axis]
    fits = (size > 0) & (size + before + after >= 0)
    if not holds("pad", fits & (size > before) & (size > after) if mode == "reflect" else fits):
        raise invalid_argument(
            "pad", f"an axis of size {size} is too short to {mode!r} by {before} and {after}"
        )
    return _SOURCES[mode](_C.iota(before + size + after, int64, x), before, size - 1)


def _pad_with(x: Tensor, before: list[int], after: list[int], value: float | Tensor) -> Tensor:
    if not isinstance(value, Tensor):
        return _C.pad(x, before, after, value)
    inside = _C.pad(_C.full(x.shape, True, "bool", x), before, after, False)
    filler = _C.cast(_C.reshape(value.detach(), ()), x.dtype)
    return _C.where(inside, _C.pad(x, before, after, 0), filler)


@aliases(input="x")
def pad(
    x: Tensor,
    pad: Sequence[int | Tensor] | Tensor,
    mode: str = "constant",
    value: float | Tensor = 0.0,
    data_format: str | None = None,
    pad_from_left_axis: bool = True,
    name: str | None = None,
) -> Tensor:
    """Adds elements on both sides of some axes; a negative count removes them.

    `pad` lists (before, after) counts. With a pair for each spatial axis of `data_format`, the
    last of these comes first. A constant also allows a pair for every axis, starting from the
    left or the right, and pairs for any number of trailing axes, starting from the right.
    """
    require_tensor("pad", "x", x)
    if mode not in _MODES:
        raise AssertionError(f"pad: mode must be one of {_MODES}, but got {mode!r}")
    counts = [count if type(count) is int else truncated(count) for count in items_of(pad)]
    pairs, odd = divmod(len(counts), 2)
    rank = x.ndim
    if odd or pairs > rank:
        raise invalid_argument(
            "pad", f"needs at most one pair of counts per axis of {list(x.shape)}, but got {counts}"
        )
    if mode != "constant" or (pairs == rank - 2 and pairs in SPATIAL_FORMATS):
        axes = _spatial_axes(x, mode, data_format)[::-1]
        if pairs != len(axes):
            raise invalid_argument(
                "pad", f"{mode!r} needs {2 * len(axes)} counts for {list(x.shape)}, not {counts}"
            )
    elif pairs == rank and pad_from_left_axis:
        axes = range(rank)
    else:
        axes = range(rank - pairs, rank)[::-1]

    before, after = [0] * rank, [0] * rank
    for i, axis in enumerate(axes):
        before[axis], after[axis] = counts[2 * i : 2 * i + 2]
    if mode == "constant":
        return _pad_with(x, before, after, value)
    padded = x
    for axis in axes:
        if not (surely(before[axis] == 0) and surely(after[axis] == 0)):
            sources = _sources(mode, x, axis, before[axis], after[axis])
            padded = _C.take(padded, [sources], axis, "pad")
    return _C.clone(x) if padded is x else padded


def zeropad2d(
    x: Tensor, padding: Sequence[int] | Tensor, data_format: str = "NCHW", name: str | None = None
) -> Tensor:
    """Surrounds images with zeros. `padding` is (left, right, top, bottom)."""
    return pad(x, padding, data_format=data_format)
