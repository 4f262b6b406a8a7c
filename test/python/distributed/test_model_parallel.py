import numpy as np
import pytest

import paddle
from paddle import nn
from paddle.distributed.fleet import meta_parallel as mp
from paddle.distributed.fleet.layers.mpu import mp_ops
from paddle.distributed.fleet.utils import sequence_parallel_utils as sp


@pytest.mark.parametrize(
    ("column", "row"),
    [
        (mp.ColumnParallelLinear, mp.RowParallelLinear),
        (sp.ColumnSequenceParallelLinear, sp.RowSequenceParallelLinear),
    ],
)
def test_one_rank_holds_whole_layers(column, row):
    model = nn.Sequential(mp.VocabParallelEmbedding(5, 3), column(3, 4), row(4, 2))
    model[2].bias.set_value(np.float32([1, 2]))
    table, first, second, bias = (p.numpy() for p in model.parameters())
    result = model(paddle.to_tensor([4, 0]))
    np.testing.assert_allclose(result, table[[4, 0]] @ first @ second + bias, atol=1e-6)


@pytest.mark.parametrize(
    "exchange",
    [
        *(mp_ops._c_identity, mp_ops._c_concat, mp_ops._c_split, mp_ops._mp_allreduce),
        *(sp.AllGatherOp.apply, sp.ReduceScatterOp.apply),
    ],
)
def test_exchanges_keep_values_and_gradients(exchange):
    x = paddle.to_tensor([1.0, 2.0], stop_gradient=False)
    exchange(x).square().sum().backward()
    assert x.grad.tolist() == [2, 4]


def test_a_pipeline_of_one_stage_ties_shared_layers():
    def unembed(layer, x):
        return x @ layer.weight.T

    model = mp.PipelineLayer(
        [
            mp.SharedLayerDesc("table", nn.Embedding, None, "weight", 5, 3),
            mp.LayerDesc(nn.Linear, 3, 3, bias_attr=False),
            paddle.tanh,
            mp.SharedLayerDesc("table", nn.Embedding, unembed, "weight", 5, 3),
        ],
        num_stages=1,
    )
    weights = {name: value.numpy() for name, value in model.state_dict().items()}
    assert list(weights) == ["shared_layers.table.weight", "1.weight"]
    table, middle = weights.values()
    expected = np.tanh(table[[2]] @ middle) @ table.T
    np.testing.assert_allclose(model(paddle.to_tensor([2])), expected, atol=1e-6)
    with pytest.raises(NotImplementedError, match="num_stages=2"):
        mp.PipelineLayer([], num_stages=2)
