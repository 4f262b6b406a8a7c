"""Functions for sequences."""

from __future__ import annotations

from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle.framework.dtype import int64
from paddle.nn.functional._arguments import require_indices, require_shape, to_channels_last
from paddle.nn.functional._scan import scan
from paddle.nn.functional._sizes import holds, truncated
from paddle.nn.functional._window import as_image
from paddle.tensor._sizes import larger, surely
from paddle.tensor._support import flat, require_rank, require_tensor


def sequence_mask(
    x: Tensor, maxlen: int | Tensor | None = None, dtype: Any = "int64", name: str | None = None
) -> Tensor:
    """For each length in `x`, a row of that many ones, filled up to `maxlen` with zeros.

    `maxlen` is the largest length if it is None or negative.
    """
    require_tensor("sequence_mask", "x", x)
    lengths = _C.cast(_C.ceil(x) if x.is_floating_point() else x, int64)
    width = -1 if maxlen is None else truncated(maxlen)
    if not surely(width >= 0):
        longest = _C.as_size(_C.max(_C.pad(flat(lengths), [1], [0], 0), (), False))
        # A `maxlen` that is not known yet may still turn out negative.
        width = larger(width, longest * -larger(width, -1))
    return _C.cast(_C.iota(width, int64, lengths) < _C.unsqueeze(lengths, -1), dtype)


def gather_tree(ids: Tensor, parents: Tensor) -> Tensor:
    """The whole sequence that ends in each beam of a search. All three are [time, batch, beams]."""
    op = "gather_tree"
    require_rank(op, "ids", ids, 3, 3)
    require_shape(op, "parents", parents, ids.shape)
    require_indices(op, "parents", parents, ids.shape[2])

    def step_back(step: tuple[Tensor, Tensor], beams: Tensor) -> tuple[Tensor, ...]:
        return tuple(_C.take_along_axis(x, beams, 1) for x in step)

    last = _C.expand(_C.iota(ids.shape[2], parents.dtype, ids), ids.shape[1:])
    return scan(op, step_back, (ids, parents), last, reverse=True)[0]


def temporal_shift(
    x: Tensor,
    seg_num: int,
    shift_ratio: float = 0.25,
    name: str | None = None,
    data_format: str = "NCHW",
) -> Tensor:
    """Takes `shift_ratio` of the channels from the frame before, and as many from the frame after.

    The batch axis holds clips of `seg_num` frames each (Lin et al., 2019).
    """
    op = "temporal_shift"
    x, channels_last = as_image(op, x, 2, data_format)
    frames, channels, *image = x.shape
    if seg_num < 1 or not holds(op, frames % seg_num == 0):
        raise invalid_argument(op, f"seg_num must divide the {frames} frames, but got {seg_num}")
    if not 0 <= shift_ratio <= 0.5:
        raise invalid_argument(op, f"shift_ratio must be in [0, 0.5], but got {shift_ratio}")
    clips = _C.reshape(x, (frames // seg_num, seg_num, channels, *image))
    first, second = truncated(channels * shift_ratio), truncated(channels * 2 * shift_ratio)
    late, early, still = _C.split(clips, (first, second - first, channels - second), 2)
    more, fewer = (0, 1, 0, 0, 0), (0, -1, 0, 0, 0)
    moved = [_C.pad(late, more, fewer, 0), _C.pad(early, fewer, more, 0), still]
    y = _C.reshape(_C.concat(moved, 2), x.shape)
    return to_channels_last(y) if channels_last else y
