import contextlib

import numpy as np
import pytest

import paddle
from paddle import _C, nn
from paddle.distributed.fleet.utils import recompute


def plain(function, *args, **kwargs):
    return function(*args, **kwargs)


def assert_same(run):
    for got, expected in zip(run(recompute), run(plain), strict=True):
        np.testing.assert_allclose(got.astype("float32"), expected.astype("float32"), 1e-5, 1e-6)


@pytest.mark.parametrize("frozen_input", [False, True])
@pytest.mark.parametrize("mixed", [False, True])
def test_matches_a_plain_call(frozen_input, mixed):
    def run(call):
        paddle.seed(0)
        block = nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1D(4), nn.Dropout(0.5), nn.Tanh())
        x = paddle.randn([8, 4]).requires_grad_(not frozen_input)
        with paddle.amp.auto_cast(dtype="bfloat16") if mixed else contextlib.nullcontext():
            y = call(block, x)
        noise = paddle.rand([8, 4])
        (y * noise).sum().backward()
        grads = [p.grad for p in (x, *block.parameters()) if not p.stop_gradient]
        return [y, *grads, *block.state_dict().values(), paddle.rand([2])]

    assert_same(run)


def test_nested_arguments_closures_and_nesting():
    def run(call):
        x = paddle.to_tensor([1.0, 2.0], stop_gradient=False)
        outside = x.sin()

        def function(pair, *, power):
            inner = call(lambda a: a.exp() * outside, pair[0])
            return {"y": inner * pair[1] ** power, "index": inner.argmax(), "unused": inner, "n": 1}

        result = call(function, (x * 2, x), power=3)
        (result["y"].sum() + outside.sum()).backward()
        return result["y"], result["index"], x.grad

    assert_same(run)


def test_keeps_no_activations():
    def chain(x):
        for _ in range(16):
            x = x.sin()
        return x

    x = paddle.ones([256, 256]).requires_grad_()
    before = _C.memory_stats()["allocated"]
    y = recompute(chain, x)
    assert _C.memory_stats()["allocated"] - before < 2 * 4 * y.size


def test_refuses_what_it_cannot_repeat():
    layer, x = nn.Linear(2, 2), paddle.ones([1, 2])
    with pytest.raises(RuntimeError, match="backward"):
        paddle.grad(recompute(layer, x), layer.weight)
    with pytest.raises(RuntimeError, match="overwrote"):
        recompute(lambda x: layer(x.scale_(2)), x)


def test_under_to_static():
    layer, x = nn.Linear(2, 2), paddle.ones([3, 2])
    paddle.jit.to_static(lambda x: recompute(layer, x), full_graph=True)(x).sum().backward()
    assert layer.bias.grad.tolist() == [3, 3]
