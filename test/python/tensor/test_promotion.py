import operator

import numpy as np
import pytest

import paddle

ARITHMETIC = [operator.add, operator.sub, operator.mul]


@pytest.mark.parametrize("op", [*ARITHMETIC, operator.truediv])
@pytest.mark.parametrize(
    ("left", "right", "result"),
    [
        ("float16", "float32", "float32"),
        ("bfloat16", "float16", "float32"),
        ("bfloat16", "float64", "float64"),
        ("float32", "float64", "float64"),
        ("float32", "complex64", "complex64"),
        ("float64", "complex64", "complex128"),
        ("int64", "complex64", "complex64"),
    ],
)
def test_two_tensors(op, left, right, result):
    x, y = paddle.full([2], 6, left), paddle.full([2], 2, right)
    assert op(x, y).dtype == op(y, x).dtype == getattr(paddle, result)
    assert op(x, y).tolist() == [op(6, 2)] * 2


@pytest.mark.parametrize("op", ARITHMETIC)
@pytest.mark.parametrize(
    ("dtype", "number", "result"),
    [
        ("float16", 2.0, "float16"),
        ("bfloat16", 2, "bfloat16"),
        ("float64", 2.0, "float64"),
        ("int32", 2, "int32"),
        ("int8", True, "int8"),
        ("int64", 0.5, "float32"),
        ("float32", np.float64(2), "float32"),
        ("float32", 2j, "complex64"),
    ],
)
def test_tensor_and_number(op, dtype, number, result):
    x = paddle.full([2], 6, dtype)
    assert op(x, number).dtype == op(number, x).dtype == getattr(paddle, result)
    assert (op(x, number).tolist(), op(number, x).tolist()) == (
        [op(6, number)] * 2,
        [op(number, 6)] * 2,
    )


def test_a_0d_tensor_does_not_widen_a_vector():
    assert (paddle.ones([2], "float16") * paddle.ones([], "float32")).dtype == paddle.float16
    assert (paddle.ones([2], "float32") * paddle.ones([], "int64")).dtype == paddle.float32


def test_integers_divide_into_floats():
    x = paddle.to_tensor([7, -7])
    assert ((x / 2).dtype, (x / 2).tolist()) == (paddle.float32, [3.5, -3.5])
    assert ((x // 2).tolist(), (x % 2).tolist()) == ([3, -4], [1, 1])


def test_numbers_keep_their_precision():
    assert (paddle.zeros([1], "float64") + 0.1).item() == 0.1
    assert (paddle.zeros([1], "int64") + (2**62 + 1)).item() == 2**62 + 1
    assert (paddle.to_tensor([1, 2]) < 1.5).tolist() == [True, False]
    assert (paddle.to_tensor([44], "uint8") == 300).tolist() == [False]


def test_arrays_defer_to_tensors():
    result = np.ones(2, "float32") - paddle.full([2], 3)
    assert isinstance(result, paddle.Tensor)
    assert result.tolist() == [-2, -2]


def test_gradients_return_to_the_dtype_of_each_operand():
    x = paddle.ones([2], "float16", requires_grad=True)
    y = paddle.ones([2], "float64", requires_grad=True)
    (x * y).sum().backward()
    assert (x.grad.dtype, y.grad.dtype) == (paddle.float16, paddle.float64)
