"""Models that are split among the ranks, of which there is one."""

from paddle.distributed.fleet.layers.mpu import (
    ColumnParallelLinear,
    RowParallelLinear,
    VocabParallelEmbedding,
)
from paddle.distributed.fleet.meta_parallel.parallel_layers import (
    LayerDesc,
    PipelineLayer,
    SharedLayerDesc,
)

__all__ = [
    "ColumnParallelLinear",
    "LayerDesc",
    "PipelineLayer",
    "RowParallelLinear",
    "SharedLayerDesc",
    "VocabParallelEmbedding",
]
