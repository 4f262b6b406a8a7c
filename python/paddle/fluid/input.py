"""The inputs of a program, and the lookups that add an axis as today's do."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle._earlier import SEQUENCES, SERVERS, unsupported
from paddle.fluid._modes import in_dygraph_mode, op
from paddle.framework.param_attr import ParamAttrLike
from paddle.nn import functional as F
from paddle.static import program
from paddle.static.nn import common


def check_input(name: str, lod_level: int) -> None:
    if lod_level:
        raise unsupported(f"data({name!r}, lod_level={lod_level})", SEQUENCES)
    if in_dygraph_mode():
        raise AssertionError(f"data({name!r}): dygraph mode has no feeds; use to_variable")


@op
def data(
    name: str, shape: Sequence[int | None], dtype: Any = "float32", lod_level: int = 0
) -> Tensor:
    """An input whose shape and dtype each run checks. A size of None or -1 may vary."""
    check_input(name, lod_level)
    return program.data(name, shape, dtype)


@op
def embedding(
    input: Tensor,
    size: Sequence[int],
    is_sparse: bool = False,
    is_distributed: bool = False,
    padding_idx: int | None = None,
    param_attr: ParamAttrLike = None,
    dtype: Any = "float32",
) -> Tensor:
    """The rows that `input` names, of a new table whose shape is `size`."""
    if is_distributed:
        raise unsupported("embedding(is_distributed=True)", SERVERS)
    return common.embedding(input, size, is_sparse, False, padding_idx, param_attr, dtype)


@op
def one_hot(input: Tensor, depth: int, allow_out_of_range: bool = False) -> Tensor:
    """A float32 row for each index. An index out of range raises, or else gives zeros."""
    if not allow_out_of_range:
        return F.one_hot(input, depth)
    return _C.cast(_C.unsqueeze(input, -1) == _C.iota(depth, input.dtype, input), "float32")
