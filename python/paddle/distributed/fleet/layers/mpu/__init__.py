"""Tensor parallelism. Each rank holds every weight whole."""

from paddle.distributed.fleet.layers.mpu.mp_layers import (
    ColumnParallelLinear,
    RowParallelLinear,
    VocabParallelEmbedding,
)

__all__ = ["ColumnParallelLinear", "RowParallelLinear", "VocabParallelEmbedding"]
