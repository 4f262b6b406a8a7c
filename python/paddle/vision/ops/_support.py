"""What the detection operators share. A box is (left, top, right, bottom) on the last axis."""

from __future__ import annotations

from typing import Any

import numpy as np

from paddle import _C
from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle._formula import T, Term, formula
from paddle.framework.dtype import INTEGERS, int64
from paddle.tensor._sizes import check_shape
from paddle.tensor._support import require_rank


def require_shape(op: str, argument: str, x: Tensor, *sizes: Any) -> None:
    """`x` has these sizes, where None allows any."""
    require_rank(op, argument, x, len(sizes), len(sizes))
    need = [actual if size is None else size for size, actual in zip(sizes, x.shape, strict=True)]
    check_shape(op, argument, x, need)


def table(values: Any, like: Tensor) -> Tensor:
    """Python numbers as a tensor with the dtype and device of `like`."""
    return _C.cast(_C.from_numpy(np.array(values, np.float64), like), like.dtype)


def clamp(x: Tensor, low: Any, high: Any) -> Tensor:
    return _C.minimum(_C.maximum(x, low), high)


def true_positions(mask: Tensor) -> Tensor:
    return _C.nonzero(mask)[:, 0]


def selected(x: Tensor, positions: Tensor) -> Tensor:
    return _C.take(x, [positions], 0, "vision.ops")


def first(x: Tensor, count: int) -> Tensor:
    """The leading `count` rows, or all of them if `count` is negative."""
    return x if count < 0 else x[:count]


def center_and_size(boxes: Tensor, extra: float) -> tuple[Tensor, Tensor]:
    """`extra` is 1 for boxes that include their last pixel."""
    size = boxes[..., 2:] - boxes[..., :2] + extra
    return boxes[..., :2] + size / 2, size


def corners(center: Tensor, size: Tensor, extra: float = 0) -> Tensor:
    return _C.concat([center - size / 2, center + size / 2 - extra], -1)


def _overlap(extra: float, *sides: Term) -> Term:
    def area(left: Term, top: Term, right: Term, bottom: Term) -> Term:
        width, height = T.relu(right - left), T.relu(bottom - top)
        if not extra:
            return width * height
        return T.where((right >= left) & (bottom >= top), (width + extra) * (height + extra), 0)

    one, other = sides[:4], sides[4:]
    shared = area(*map(T.maximum, one[:2], other[:2]), *map(T.minimum, one[2:], other[2:]))
    return T.where(shared > 0, shared / (area(*one) + area(*other) - shared), 0)


@formula
def _iou(*sides: Term) -> Term:
    return _overlap(0, *sides)


@formula
def _iou_of_pixels(*sides: Term) -> Term:
    return _overlap(1, *sides)


def iou(a: Tensor, b: Tensor, extra: float = 0) -> Tensor:
    """The intersection over union of each of `a` [..., M, 4] and `b` [..., N, 4]: [..., M, N].

    `extra` is 1 for boxes that include their last pixel, and otherwise 0.
    """
    rows = _C.split(a, (1, 1, 1, 1), -1)
    columns = _C.split(_C.contiguous(_C.swapaxes(b, -1, -2)), (1, 1, 1, 1), -2)
    return (_iou_of_pixels if extra else _iou)(*rows, *columns)


def image_of_each(op: str, boxes: Tensor, counts: Tensor) -> Tensor:
    """The position in the batch of each box, given how many boxes each image has."""
    require_shape(op, "the counts of boxes", counts, None)
    if counts.dtype not in INTEGERS:
        raise invalid_argument(op, f"the counts of boxes must be integers, but got {counts.dtype}")
    counts = _C.cast(_C.transfer(counts, boxes), int64)
    _C.require(
        (_C.sum(counts, (), False) == boxes.shape[0]) & (counts >= 0).all(),
        f"{op}: the counts of boxes must not be negative, and must add up to the number of boxes",
    )
    return _C.searchsorted(_C.cumsum(counts, 0), _C.iota(boxes.shape[0], int64, boxes), True)


def cell_positions(height: int, width: int, like: Tensor) -> Tensor:
    """(x, y) for each cell: [height, width, 2]."""
    x, y = _C.iota(width, like.dtype, like), _C.iota(height, like.dtype, like)[:, None]
    return _C.stack([_C.expand(x, [height, width]), _C.expand(y, [height, width])], 2)
