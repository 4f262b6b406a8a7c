import math

import numpy as np
import pytest

import paddle
from paddle import nn
from paddle.nn.utils import clip_grad_norm_, clip_grad_value_


def with_grads(*grads, dtype="float32"):
    params = [paddle.to_tensor(grad, dtype, stop_gradient=False) for grad in grads]
    for param in params:
        param.grad = param.detach().clone()
    return params


def clipped(clip, params):
    pairs = clip([*((param, param.grad) for param in params), (params[0], None)])
    assert all(grad.dtype == param.dtype for param, grad in pairs)
    return [x for _, grad in pairs for x in grad.astype("float64").tolist()]


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize(
    ("clip", "result"),
    [
        (nn.ClipGradByValue(350), [300, -350, 350]),
        (nn.ClipGradByValue(500, -1), [300, -1, 500]),
        (nn.ClipGradByNorm(600), [300, -400, 600]),
        (nn.ClipGradByGlobalNorm(13), [3, -4, 12]),
        (nn.ClipGradByGlobalNorm(2000), [300, -400, 1200]),
    ],
)
def test_rules(clip, result, dtype):
    params = with_grads([300.0, -400.0], [1200.0], dtype=dtype)
    assert clipped(clip, params) == pytest.approx(result)


@pytest.mark.parametrize("cls", [nn.ClipGradByNorm, nn.ClipGradByGlobalNorm])
@pytest.mark.parametrize("limit", [0, 1, math.inf])
def test_zero_gradients_stay_zero(cls, limit):
    assert clipped(cls(limit), with_grads([0.0])) == [0]


def test_need_clip_exempts_a_parameter_and_its_norm():
    params = with_grads([3.0, 4.0], [12.0])
    params[1].need_clip = False
    assert clipped(nn.ClipGradByGlobalNorm(1), params) == pytest.approx([0.6, 0.8, 12])


@pytest.mark.parametrize(("order", "norm"), [(2, 13), (1, 19), (math.inf, 12), (0, 2)])
def test_clip_grad_norm(order, norm):
    params = with_grads([3.0, -4.0], [12.0])
    assert clip_grad_norm_(iter(params), 1.0, order).item() == pytest.approx(norm)
    np.testing.assert_allclose(params[0].grad.numpy(), np.array([3, -4]) / norm, 1e-5)


def test_clip_grad_norm_edges():
    (param,) = with_grads([3.0])
    clip_grad_norm_(param, 5.0)
    assert param.grad.item() == 3
    assert clip_grad_norm_([paddle.ones([1])], 1.0).item() == 0
    with pytest.raises(RuntimeError, match="inf"):
        clip_grad_norm_(with_grads([math.inf]), 1.0, error_if_nonfinite=True)
    with pytest.raises(ValueError, match="norm_type"):
        clip_grad_norm_(param, 1.0, 3)


def test_clip_grad_value():
    params = with_grads([3.0, -4.0, 1.0])
    clip_grad_value_(params, 2)
    assert params[0].grad.tolist() == [2, -2, 1]


def test_negative_limits_are_refused():
    with pytest.raises(AssertionError, match="-1"):
        nn.ClipGradByValue(-1)
    with pytest.raises(ValueError, match="-1"):
        nn.ClipGradByGlobalNorm(-1)
