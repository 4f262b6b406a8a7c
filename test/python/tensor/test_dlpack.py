import gc

import numpy as np
import pytest

import paddle
from paddle.utils import dlpack
from records import EVERY_DTYPE


@pytest.mark.parametrize("dtype", EVERY_DTYPE)
def test_capsule_shares_a_strided_view(dtype):
    x = paddle.arange(6).astype(dtype).reshape([2, 3]).T[1:]
    y = dlpack.from_dlpack(dlpack.to_dlpack(x))
    assert (y.dtype, y.tolist(), y.data_ptr()) == (x.dtype, x.tolist(), x.data_ptr())


def test_numpy_sees_writes_and_outlives_the_tensor():
    x = paddle.zeros([2, 3])
    array = np.from_dlpack(x[:, 1:])
    x[0, 1] = 5
    del x
    gc.collect()
    paddle.ones([2, 3])
    assert array.tolist() == [[5, 0], [0, 0]]


def test_tensor_sees_writes_and_outlives_the_array():
    array = np.zeros(4)
    shared, copied = paddle.from_dlpack(array[::-2]), paddle.from_dlpack(array, copy=True)
    array[3] = 5
    del array
    gc.collect()
    assert (shared.tolist(), copied.tolist()) == ([5, 0], [0] * 4)


def test_matmul_sees_writes_made_through_numpy():
    array = np.ones([64, 64], "float32")
    weight, x = paddle.from_dlpack(array), paddle.ones([8, 64])
    assert (x @ weight)[0, 0] == (x @ weight)[1, 1] == 64
    array *= 2
    assert (x @ weight)[0, 0] == 128


def test_a_capsule_is_consumed_once():
    capsule = paddle.to_dlpack(paddle.ones([1]))
    paddle.from_dlpack(capsule)
    with pytest.raises((ValueError, TypeError), match="capsule"):
        paddle.from_dlpack(capsule)


def test_refusals():
    with pytest.raises(BufferError, match="detach"):
        paddle.ones([1], requires_grad=True).__dlpack__()
    with pytest.raises(TypeError, match="int"):
        paddle.to_dlpack(1)
    with pytest.raises(ValueError, match="from_dlpack"):
        paddle.from_dlpack(np.ones(1, "uint32"))
