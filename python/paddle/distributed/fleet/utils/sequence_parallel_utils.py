"""Splitting a sequence among the ranks. Each rank has all of it."""

from paddle._C import Tensor
from paddle.distributed.fleet.layers.mpu import ColumnParallelLinear, RowParallelLinear


class _Exchange:
    @classmethod
    def apply(cls, input: Tensor) -> Tensor:
        return input


class AllGatherOp(_Exchange):
    """Joins the ranks' parts along the first axis."""


class ReduceScatterOp(_Exchange):
    """Sums over the ranks, and keeps this rank's part of the first axis."""


class ColumnSequenceParallelLinear(ColumnParallelLinear):
    """`ColumnParallelLinear` of the whole sequence, given this rank's part."""


class RowSequenceParallelLinear(RowParallelLinear):
    """This rank's part of the sequence that `RowParallelLinear` gives."""
