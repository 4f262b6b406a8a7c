"""The geometry of a sliding window, shared by convolution and pooling."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias, cast

from paddle import _C
from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle.framework.dtype import INTEGERS
from paddle.nn.functional._arguments import (
    SPATIAL_FORMATS,
    has_channels_last,
    to_channels_first,
)
from paddle.nn.functional._sizes import items_of
from paddle.tensor._sizes import larger
from paddle.tensor._support import (
    require_choice,
    require_rank,
)

Sizes: TypeAlias = int | Sequence[int]
Padding: TypeAlias = str | int | Sequence[int] | Sequence[Sequence[int]]


def as_image(op: str, x: Tensor, rank: int, data_format: str) -> tuple[Tensor, bool]:
    """A channels-first view of `x`, and whether its channels were last."""
    require_rank(op, "x", x, rank + 2, rank + 2)
    if has_channels_last(op, data_format, SPATIAL_FORMATS[rank]):
        return to_channels_first(x), True
    return x, False


def per_axis(op: str, argument: str, value: Any, rank: int) -> Sequence[int]:
    """One size for each spatial axis. The core checks the sizes themselves."""
    if type(value) is int:
        return (value,) * rank
    if isinstance(value, (list, tuple)):
        if len(value) == rank:
            return value
    elif isinstance(value, _C.Dim):
        return (cast(int, value),) * rank
    elif isinstance(value, Tensor) and value.ndim == 0 and value.dtype in INTEGERS:
        return (_C.as_size(value),) * rank
    elif (items := items_of(value)) is not value:
        return per_axis(op, argument, items, rank)
    raise invalid_argument(op, f"{argument} must be an int or {rank} of them, but got {value!r}")


def explicit_padding(
    op: str, padding: Any, rank: int, channels_last: bool
) -> tuple[Sequence[int], Sequence[int]]:
    """The counts before and after each spatial axis."""
    if type(padding) is int:
        counts = (padding,) * rank
        return counts, counts
    if isinstance(padding, (list, tuple)):
        if padding and isinstance(padding[0], (list, tuple)):
            pairs = [tuple(pair) if isinstance(pair, (list, tuple)) else () for pair in padding]
            if [len(pair) for pair in pairs] == [2] * (rank + 2):
                if pairs.pop(0) != (0, 0) or pairs.pop(-1 if channels_last else 0) != (0, 0):
                    raise invalid_argument(
                        op, f"the batch and channel axes cannot be padded, but got {padding}"
                    )
                return [pair[0] for pair in pairs], [pair[1] for pair in pairs]
        elif len(padding) == rank:
            return padding, padding
        elif len(padding) == 2 * rank:
            return padding[::2], padding[1::2]
    elif hasattr(padding, "tolist"):
        return explicit_padding(op, padding.tolist(), rank, channels_last)
    raise invalid_argument(
        op,
        f"padding must be 'SAME', 'VALID', an int, {rank} or {2 * rank} ints, "
        f"or {rank + 2} pairs of ints, but got {padding!r}",
    )


def pad_image(x: Tensor, before: Sequence[int], after: Sequence[int], value: float = 0) -> Tensor:
    """Pads or crops the spatial axes. Unlike a window's own padding, the counts may be `Dim`s."""
    return _C.pad(x, (0, 0, *before), (0, 0, *after), value)


def named_padding(
    op: str, name: str, sizes: Sequence[int], window: Sequence[int], strides: Sequence[int]
) -> tuple[Sequence[int], Sequence[int]]:
    """VALID is no padding. SAME gives ceil(size / stride) windows, with any odd element last."""
    require_choice(op, "a named padding", name.upper(), "SAME", "VALID")
    if name.upper() == "VALID":
        return (0,) * len(sizes), (0,) * len(sizes)
    if min(strides) <= 0:
        raise invalid_argument(op, f"strides must be positive, but got {list(strides)}")
    totals = [
        larger(extent - 1 - (size - 1) % stride, 0) if extent > 1 else 0
        for size, extent, stride in zip(sizes, window, strides, strict=True)
    ]
    return [total // 2 for total in totals], [total - total // 2 for total in totals]
