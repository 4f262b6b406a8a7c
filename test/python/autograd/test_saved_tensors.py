import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
from numpy.testing import assert_allclose

import paddle
from paddle import nn
from paddle.autograd import PyLayer, saved_tensors_hooks


def leaf(*values):
    return paddle.to_tensor(values, "float32", stop_gradient=False)


def as_arrays():
    return saved_tensors_hooks(paddle.Tensor.numpy, paddle.to_tensor)


def unchanged():
    return saved_tensors_hooks(lambda x: x, lambda x: x)


@pytest.mark.parametrize("captured", [False, True])
def test_gradients_are_those_without_hooks(captured):
    paddle.seed(0)
    images = nn.Sequential(nn.Conv2D(2, 4, 3), nn.BatchNorm2D(4), nn.ReLU(), nn.MaxPool2D(2))
    rows = nn.LSTM(4, 3)
    x = paddle.randn([2, 2, 6, 6])
    params = [p for p in images.parameters() + rows.parameters() if p.trainable]

    def loss():
        hidden = rows(nn.functional.dropout(images(x).flatten(2)))[0]
        while hidden.abs().max() < 8:
            hidden = hidden * 2
        return nn.functional.layer_norm(hidden, 3).exp().sum()

    loss = paddle.jit.to_static(loss, full_graph=True) if captured else loss
    paddle.seed(1)
    expected = paddle.grad(loss(), params)
    paddle.seed(1)
    with as_arrays():
        result = loss()
    for found, wanted in zip(paddle.grad(result, params), expected, strict=True):
        assert_allclose(found.numpy(), wanted.numpy(), rtol=1e-3, atol=1e-4)


def test_higher_derivatives_and_py_layers():
    class Square(PyLayer):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(x)
            return x * x

        @staticmethod
        def backward(ctx, grad):
            return 2 * grad * ctx.saved_tensor()[0]

    x = leaf(3)
    with as_arrays():
        y = Square.apply(x) * x
    (slope,) = paddle.grad(y, x, create_graph=True)
    assert (slope.item(), paddle.grad(slope, x)[0].item()) == (27, 18)


def test_the_tape_keeps_only_what_was_packed_and_only_until_backward():
    class Box:
        pass

    boxes, x = weakref.WeakSet(), leaf(*range(2**18))

    def pack(_):
        boxes.add(box := Box())
        return box

    before = paddle._C.memory_stats()["allocated"]
    with saved_tensors_hooks(pack, lambda _: paddle.full_like(x, 5)):
        y = (x + 1).sin().sum()
    assert paddle._C.memory_stats()["allocated"] - before < 2**18
    assert len(boxes) == 1
    y.backward()
    assert_allclose(x.grad.numpy(), 0.2836622, rtol=1e-6)  # cos(5)
    assert not boxes


def test_blocks_nest_and_are_per_thread():
    x, seen = leaf(1), []

    def noting(label):
        return saved_tensors_hooks(lambda t: seen.append(label) or t * x, lambda t: t)

    with noting("outer"), ThreadPoolExecutor(1) as other:
        with noting("inner"):
            x.exp()
        x.exp()
        other.submit(x.exp).result()
    x.exp()
    assert seen == ["inner", "outer"]


@pytest.mark.parametrize(
    ("unpack", "error", "words"),
    [
        (lambda _: None, TypeError, "the result of unpack_hook"),
        (lambda t: t[:1], ValueError, r"float32 \[2\], but unpack_hook gave paddle.float32 \[1\]"),
        (lambda _: {}["mine"], KeyError, "mine"),
    ],
)
def test_a_bad_unpack_hook(unpack, error, words):
    with saved_tensors_hooks(lambda t: t, unpack):
        y = leaf(1, 2).exp().sum()
    with pytest.raises(error, match=words):
        y.backward()


def test_a_packed_tensor_that_is_overwritten_raises():
    with unchanged():
        y = leaf(1).exp()
    y.detach().zero_()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.backward()
