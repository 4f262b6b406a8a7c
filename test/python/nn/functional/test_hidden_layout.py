"""A convolution may store its result channels-last. No program may be able to tell."""

import copy
import ctypes
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import paddle
import paddle.nn.functional as F

SHAPE = (2, 19, 5, 7)


def whole_numbers(*shape, seed=0):
    """Small enough that sums and products are exact, in any order."""
    return paddle.to_tensor(np.random.default_rng(seed).integers(-3, 4, shape).astype("float32"))


def convolved(x=None):
    x = whole_numbers(2, 3, 5, 7) if x is None else x
    return F.conv2d(x, whole_numbers(19, 3, 3, 3, seed=1), padding=1)


def row_major(y):
    return paddle.to_tensor(y.numpy())


def batch_norm(y, training=False):
    return F.batch_norm(y, paddle.zeros([19]), paddle.ones([19]), training=training)


# Each of these may pass the layout on.
PRODUCERS = {
    "conv": lambda y: y,
    "relu": F.relu,
    "sum of two": lambda y: y + convolved(),
    "batch_norm": batch_norm,
    "max_pool": lambda y: F.max_pool2d(y, 3, 1, 1),
    "avg_pool": lambda y: F.avg_pool2d(y, 3, 1, 1, divisor_override=1),
}

READERS = {
    "index": lambda y: y[1, 2:9:3, ::-1],
    "element": lambda y: y[1, 4, 2, 3],
    "fancy index": lambda y: y[:, paddle.to_tensor([3, 0, 18])],
    "mask": lambda y: y[y > 0],
    "reshape": lambda y: y.reshape([38, 35]),
    "flatten": lambda y: y.flatten(1),
    "transpose": lambda y: y.transpose([0, 2, 3, 1]),
    "unsqueeze": lambda y: y.unsqueeze(2),
    "expand": lambda y: y.expand([2, *SHAPE]),
    "split": lambda y: y.split([4, 15], 1)[1],
    "unbind": lambda y: y.unbind(3)[2],
    "clone": lambda y: y.clone(),
    "contiguous": lambda y: y.contiguous(),
    "cast": lambda y: y.astype("float64"),
    "comparison": lambda y: y > 1,
    "where": lambda y: paddle.where(y > 0, y, whole_numbers(*SHAPE)),
    "add row-major": lambda y: y + whole_numbers(*SHAPE),
    "add to row-major": lambda y: whole_numbers(*SHAPE).add_(y),
    "scale channels": lambda y: y * whole_numbers(19, 1, 1),
    "scale columns": lambda y: y * whole_numbers(7),
    "broadcast up": lambda y: y + whole_numbers(3, 1, 1, 1, 1),
    "gate": lambda y: y * F.adaptive_max_pool2d(y, 1),
    "sum": lambda y: y.sum(),
    "sum of channels": lambda y: y.sum(1),
    "mean of pixels": lambda y: y.mean([2, 3], keepdim=True),
    "amax": lambda y: y.amax([0, 3]),
    "argmax": lambda y: y.argmax(1),
    "flat argmax": lambda y: y.argmax(),
    "cumsum": lambda y: y.cumsum(2),
    "argsort": lambda y: y.argsort(1),
    "nonzero": lambda y: y.nonzero(),
    "concat channels": lambda y: paddle.concat([y, y * 2], 1),
    "concat mixed": lambda y: paddle.concat([whole_numbers(*SHAPE), y], 1),
    "concat batch": lambda y: paddle.concat([y, y], 0),
    "concat columns": lambda y: paddle.concat([y, y], 3),
    "stack": lambda y: paddle.stack([y, y], 1),
    "pad": lambda y: F.pad(y, [1, 2, 0, 1]),
    "reflect": lambda y: F.pad(y, [1, 2, 0, 1], "reflect"),
    "matmul": lambda y: y @ whole_numbers(7, 3),
    "softmax of channels": lambda y: F.softmax(y, 1),
    "softmax of columns": F.softmax,
    "layer_norm": lambda y: F.layer_norm(y, [5, 7]),
    "group_norm": lambda y: F.group_norm(y, 1),
    "batch_norm": lambda y: batch_norm(y, training=True),
    "pool mask": lambda y: F.max_pool2d(y, 2, return_mask=True)[1],
    "cross_entropy": lambda y: F.cross_entropy(y, paddle.ones([2, 5, 7], "int64"), axis=1),
    "as a weight": lambda y: F.conv2d(whole_numbers(1, 19, 6, 8), y),
    "as NHWC": lambda y: F.conv2d(y, whole_numbers(4, 7, 1, 1), data_format="NHWC"),
    "dropout": lambda y: (paddle.seed(5), F.dropout(y, 0.5))[1],
    "pickle": lambda y: paddle.to_tensor(pickle.loads(pickle.dumps(y.detach()))),
    "deepcopy": lambda y: copy.deepcopy(y.detach()),
}


def assert_same(got, wanted):
    assert (got.shape, got.dtype, got.strides) == (wanted.shape, wanted.dtype, wanted.strides)
    assert got.is_contiguous() == wanted.is_contiguous()
    np.testing.assert_allclose(got.numpy(), wanted.numpy(), rtol=1e-5, atol=1e-4)


@pytest.fixture(params=PRODUCERS)
def y(request):
    return PRODUCERS[request.param](convolved())


@pytest.mark.parametrize("name", READERS)
def test_reading(y, name):
    plain = row_major(y)
    assert_same(READERS[name](y), READERS[name](plain))
    assert_same(y, plain)


@pytest.mark.parametrize("name", READERS)
def test_gradient(name):
    def gradient(y):
        result = READERS[name](y)
        if result.stop_gradient:
            result = y
        loss = (result * whole_numbers(*result.shape).astype(result.dtype)).sum()
        return paddle.grad([loss], [y])[0]

    x = whole_numbers(2, 3, 5, 7)
    plain = row_major(convolved(x))
    x.stop_gradient = plain.stop_gradient = False
    assert_same(gradient(convolved(x)), gradient(plain))


def test_metadata_and_text(y):
    plain = row_major(y)
    assert y.strides == [665, 35, 7, 1]
    assert y.is_contiguous()
    assert y.numpy().flags.c_contiguous
    assert (str(y), y.tolist(), y.item(40)) == (str(plain), plain.tolist(), plain.item(40))


def test_data_ptr_leads_to_row_major_memory(y):
    wanted = y.numpy()
    assert ctypes.string_at(y.data_ptr(), wanted.nbytes) == wanted.tobytes()


def test_dlpack_shares_row_major_memory(y):
    wanted = y.numpy()
    shared = np.from_dlpack(y)
    assert shared.flags.c_contiguous
    F.relu_(y)
    y.add_(convolved())
    F.conv2d(y, whole_numbers(2, 19, 1, 1))
    np.testing.assert_array_equal(shared, np.maximum(wanted, 0) + convolved().numpy())


WRITERS = {
    "item": lambda y: y.__setitem__((1, 2, 3, 4), 99.0),
    "slice": lambda y: y.__setitem__((slice(None), slice(3, 5)), whole_numbers(5, 7)),
    "mask": lambda y: y.__setitem__(y < 0, 5.0),
    "whole": lambda y: y.__setitem__(..., whole_numbers(*SHAPE)),
    "view": lambda y: y[:, 4].scale_(3.0),
    "flat view": lambda y: y.reshape([-1])[100:200].zero_(),
    "transposed view": lambda y: y.transpose([0, 2, 3, 1])[0, 1].fill_(8.0),
    "row-major operand": lambda y: y.add_(whole_numbers(*SHAPE)),
    "broadcast operand": lambda y: y.multiply_(whole_numbers(5, 1)),
    "own view": lambda y: y.add_(y[:, :1]),
    "convolved operand": lambda y: y.add_(convolved()),
    "set_value": lambda y: y.set_value(whole_numbers(*SHAPE)),
    "relu_": F.relu_,
}


@pytest.mark.parametrize("name", WRITERS)
def test_writes_reach_every_alias(y, name):
    plain, alias = row_major(y), y.detach()
    WRITERS[name](y)
    WRITERS[name](plain)
    assert_same(y, plain)
    assert_same(alias, plain)


def test_a_view_sees_later_writes(y):
    wanted = np.maximum(y.numpy(), 0)[:, 3]
    view = y[:, 3]
    F.relu_(y)
    np.testing.assert_array_equal(view.numpy(), wanted)


def test_viewing_saved_results_leaves_backward_intact():
    def gradient(peek):
        x = whole_numbers(2, 3, 5, 7)
        x.stop_gradient = False
        steps = [convolved(x)]
        for step in (lambda y: batch_norm(y, True), F.relu, lambda y: F.max_pool2d(y, 2), F.tanh):
            steps.append(step(steps[-1]))
        for y in steps if peek else ():
            version = y.inplace_version
            y.reshape([-1])
            assert y.inplace_version == version
        steps[-1].sum().backward()
        return x.grad

    assert_same(gradient(peek=True), gradient(peek=False))


def test_gradients_are_row_major():
    x, weight = whole_numbers(2, 19, 5, 7), whole_numbers(16, 19, 3, 3)
    x.stop_gradient = weight.stop_gradient = False
    for _ in range(2):
        F.conv2d(x, weight).sum().backward()
    for gradient in x.grad, weight.grad:
        wanted = gradient.numpy()
        assert_same(gradient, paddle.to_tensor(wanted))
        np.testing.assert_array_equal(gradient.reshape([-1]).numpy(), wanted.ravel())


def test_threads_may_view_and_read_at_once():
    x, weight = whole_numbers(4, 8, 48, 48), whole_numbers(32, 8, 1, 1)
    wanted = F.conv2d(x, weight).numpy()
    readers = [lambda y: y.reshape([-1]), lambda y: y + 0, lambda y: y[:], paddle.clone]
    with ThreadPoolExecutor(len(readers)) as threads:
        for _ in range(20):
            y = F.conv2d(x, weight)
            for result in [threads.submit(reader, y) for reader in readers]:
                np.testing.assert_array_equal(result.result().numpy().ravel(), wanted.ravel())
