"""Layers whose weights could be split among ranks. Each rank holds them whole."""

from paddle._C import Tensor
from paddle.distributed.collective import Group, require_whole
from paddle.framework.dtype import get_default_dtype
from paddle.framework.param_attr import ParamAttrLike
from paddle.nn import functional as F
from paddle.nn.layer.layers import Layer


class _Shard(Layer):
    """This rank's part of a weight. It is no `Linear`, since programs tell the two apart."""

    is_mp, world_size, rank = False, 1, 0

    def __init__(
        self, shape: list[int], attr: ParamAttrLike, group: Group | None, name: str | None
    ) -> None:
        super().__init__(dtype=get_default_dtype())
        require_whole(type(self).__name__, group)
        self.model_parallel_group, self._weight_attr, self._name = group, attr, name
        self.weight = self.create_parameter(shape, attr)


class _LinearShard(_Shard):
    def _add_bias(self, has_bias: bool | None) -> None:
        attr = None if has_bias else False
        self.bias = self.create_parameter(self.weight.shape[1:], attr, is_bias=True)

    def forward(self, x: Tensor) -> Tensor:
        return F.linear(x, self.weight, self.bias)


class ColumnParallelLinear(_LinearShard):
    """A linear layer of which each rank computes some of the outputs."""

    def __init__(
        self,
        in_features: int,
        out_features: int,
        weight_attr: ParamAttrLike = None,
        has_bias: bool | None = None,
        gather_output: bool = True,
        fuse_matmul_bias: bool = False,
        mp_group: Group | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__([in_features, out_features], weight_attr, mp_group, name)
        self._add_bias(has_bias)
        self.gather_output, self.output_size_per_partition = gather_output, out_features


class RowParallelLinear(_LinearShard):
    """A linear layer of which each rank reads some of the inputs."""

    def __init__(
        self,
        in_features: int,
        out_features: int,
        weight_attr: ParamAttrLike = None,
        has_bias: bool = True,
        input_is_parallel: bool = False,
        fuse_matmul_bias: bool = False,
        mp_group: Group | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__([in_features, out_features], weight_attr, mp_group, name)
        self._add_bias(has_bias)
        self.input_is_parallel, self.input_size_per_partition = input_is_parallel, in_features


class VocabParallelEmbedding(_Shard):
    """An embedding of which each rank holds some of the rows."""

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        weight_attr: ParamAttrLike = None,
        mp_group: Group | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__([num_embeddings, embedding_dim], weight_attr, mp_group, name)

    def forward(self, x: Tensor) -> Tensor:
        return F.embedding(x, self.weight)
