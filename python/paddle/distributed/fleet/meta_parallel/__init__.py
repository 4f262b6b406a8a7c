"""Models that could be split among ranks. Each rank holds them whole."""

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
