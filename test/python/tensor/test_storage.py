"""Views of raw memory."""

import numpy as np
import pytest

import paddle
from paddle import _C


def steps(count):
    return paddle.arange(count, dtype="float32")


def test_as_strided_shares_memory_and_counts_from_the_storage():
    x = steps(9)
    x[1:].as_strided([3], [4]).zero_()
    assert x.tolist() == [0, 1, 2, 3, 0, 5, 6, 7, 0]
    assert paddle.as_strided(x, [2, 2], [1, -2], offset=20).tolist() == [[5, 3], [6, 0]]


@pytest.mark.parametrize(
    ("shape", "strides"), [([2, 2], [1, 3]), ([3, 3], [1, 1]), ([2, 3], [0, 2]), ([0], [1])]
)
def test_gradient_of_as_strided(shape, strides):
    x = steps(8).requires_grad_()
    view = x.as_strided(shape, strides, 4)
    positions = np.lib.stride_tricks.as_strided(np.arange(1, 8), shape, [8 * n for n in strides])
    np.testing.assert_array_equal(view.numpy(), positions)
    view.sum().backward()
    assert x.grad.tolist() == np.bincount(positions.ravel(), minlength=8).tolist()


def test_write_through_as_strided_reaches_the_gradient():
    x = steps(4).requires_grad_()
    y = x * 1
    y.as_strided([2], [3]).scale_(5.0)
    y.sum().backward()
    assert x.grad.tolist() == [5, 1, 1, 5]


@pytest.mark.parametrize(
    "arguments",
    [
        ([5], [1]),
        ([2], [-1]),
        ([1], [1], 2),
        ([1], [1], -4),
        ([2], [1, 1]),
        ([-1], [1]),
        ([2**40, 2**40], [0, 0]),
        ([5], [2**62]),
    ],
)
def test_as_strided_stays_inside_the_storage(arguments):
    with pytest.raises(ValueError, match="as_strided"):
        steps(4).as_strided(*arguments)


@pytest.mark.parametrize("dtype", ["uint8", "int32", "float64", "complex64"])
def test_view_as_another_dtype(dtype):
    x = steps(12).reshape([3, 4])[1:, 2:]
    view = x.view(dtype)
    np.testing.assert_array_equal(view.numpy(), x.numpy().view(dtype))
    view.zero_()
    assert not x.any()


def test_view_of_and_as_bool():
    assert paddle.to_tensor([0, 2], "uint8").view("bool").view("int8").tolist() == [0, 1]


def test_view_needs_whole_dense_rows():
    for x in steps(3), steps(4)[::2], steps(3)[1:], steps(1)[0]:
        with pytest.raises(ValueError, match="view"):
            x.view("float64")


def test_set():
    x, source = steps(2), steps(6)
    assert x.set_(source, [2, 2], offset=8) is x
    source[2] = 9
    assert x.tolist() == [[9, 3], [4, 5]]
    assert x.set_(source[4:]).tolist() == [4, 5]
    assert x.set_().shape == [0]


def test_capture_is_refused():
    with pytest.raises(_C.CaptureError, match="raw memory"):
        paddle.jit.to_static(lambda x: x.as_strided([1], [1]), full_graph=True)(steps(2))
