import numpy as np
import pytest

import paddle


def described(x):
    return str(x.dtype).removeprefix("paddle."), x.tolist()


@pytest.mark.parametrize(
    ("data", "dtype", "expected"),
    [
        (1, None, ("int64", 1)),
        (True, None, ("bool", True)),
        (0.5, None, ("float32", 0.5)),
        (0.1, "float64", ("float64", 0.1)),
        (1j, None, ("complex64", 1j)),
        ([], None, ("float32", [])),
        ([True, 2], None, ("int64", [1, 2])),
        (([1, 2.5],), None, ("float32", [[1, 2.5]])),
        ([1.9], "int32", ("int32", [1])),
        ([2**62 + 1], None, ("int64", [2**62 + 1])),
        ([np.ones(1)], None, ("float32", [[1]])),
        ([np.ones(1, "int32")], None, ("int64", [[1]])),
        ([np.ones(1, "uint8")], None, ("uint8", [[1]])),
        (np.float64(0.1), None, ("float64", 0.1)),
        (np.ones(1, "int16"), None, ("int16", [1])),
        (np.array([0x3FC0], "uint16"), None, ("bfloat16", [1.5])),
        (np.array([60000], "uint16"), "float32", ("float32", [60000])),
        (np.array([2**31], "uint32"), "int64", ("int64", [2**31])),
        (np.array([1.5]), paddle.bfloat16, ("bfloat16", [1.5])),
        (np.arange(6).reshape(2, 3).T[::-1], None, ("int64", [[2, 5], [1, 4], [0, 3]])),
        (np.array([1.5, 2], ">f4"), None, ("float32", [1.5, 2])),
        (np.broadcast_to(np.float32(2), [2]), None, ("float32", [2, 2])),
    ],
)
def test_to_tensor(data, dtype, expected):
    assert described(paddle.to_tensor(data, dtype)) == expected


@pytest.mark.parametrize("dtype", ["float64", "bfloat16", "int32"])
@pytest.mark.parametrize("shape", [[], [2]])
def test_list_of_tensors_keeps_their_dtype(dtype, shape):
    x = paddle.full(shape, 3, dtype)
    assert described(paddle.to_tensor([x, x])) == (dtype, [x.tolist()] * 2)


def test_list_of_mixed_tensors_keeps_their_values():
    mixed = [paddle.to_tensor(1), 0.5, paddle.to_tensor(3, "bfloat16")]
    assert described(paddle.to_tensor(mixed)) == ("float32", [1, 0.5, 3])


def test_to_tensor_copies_and_makes_a_leaf():
    array = np.zeros(2, "float32")
    x = paddle.to_tensor(array, stop_gradient=False)
    y = paddle.to_tensor(x)
    array[0] = y[1] = 5
    assert x.tolist() == [0, 0]
    assert y.stop_gradient
    assert paddle.to_tensor(x * 2, stop_gradient=False).is_leaf


@pytest.mark.parametrize(
    ("data", "error", "text"),
    [
        (None, TypeError, "NoneType"),
        ("1", TypeError, "str"),
        ({1: 2}, TypeError, "dict"),
        (["a"], ValueError, "<U1"),
        ([None], ValueError, "object"),
        ([[1], [1, 2]], ValueError, "inhomogeneous"),
        (2**70, ValueError, "64 bits"),
        (np.ones(1, "uint32"), ValueError, "uint32"),
    ],
)
def test_to_tensor_refuses(data, error, text):
    with pytest.raises(error, match=text):
        paddle.to_tensor(data)


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda: paddle.zeros([2]), ("float32", [0, 0])),
        (lambda: paddle.zeros(1, 2, dtype=int), ("int64", [[0, 0]])),
        (lambda: paddle.zeros(2, int), ("int64", [0, 0])),
        (lambda: paddle.ones(size=[paddle.to_tensor(1)]), ("float32", [1])),
        (lambda: paddle.ones(paddle.to_tensor([1, 2]), "bool"), ("bool", [[True, True]])),
        (lambda: paddle.full([], 3), ("float32", 3)),
        (lambda: paddle.full([1], True), ("bool", [True])),
        (lambda: paddle.full([1], "inf"), ("float32", [np.inf])),
        (lambda: paddle.full([1], 1.7, "int32"), ("int32", [1])),
        (lambda: paddle.full([1], 2**62 + 1, "int64"), ("int64", [2**62 + 1])),
        (lambda: paddle.full([1], paddle.to_tensor([4])), ("float32", [4])),
        (lambda: paddle.full_like(paddle.arange(2), 7), ("int64", [7, 7])),
        (lambda: paddle.ones_like(paddle.arange(1), "float16"), ("float16", [1])),
        (lambda: paddle.arange(3), ("int64", [0, 1, 2])),
        (lambda: paddle.arange(5, 0, -2), ("int64", [5, 3, 1])),
        (lambda: paddle.arange(5, 1), ("int64", [])),
        (lambda: paddle.arange(2**60, 2**60 + 2), ("int64", [2**60, 2**60 + 1])),
        (lambda: paddle.arange(0, 1, 0.25), ("float32", [0, 0.25, 0.5, 0.75])),
        (lambda: paddle.arange(paddle.to_tensor(2), dtype="float64"), ("float64", [0, 1])),
        (lambda: paddle.linspace(0, 1, 3), ("float32", [0, 0.5, 1])),
        (lambda: paddle.linspace(0, 10, 4, "int32"), ("int32", [0, 3, 6, 10])),
        (lambda: paddle.linspace(2, 5, 1), ("float32", [2])),
        (lambda: paddle.linspace(0.1, 0.7, 50, "float64")[::49], ("float64", [0.1, 0.7])),
        (lambda: paddle.logspace(0, 2, 3), ("float32", [1, 10, 100])),
        (lambda: paddle.eye(2, 3, "int32"), ("int32", [[1, 0, 0], [0, 1, 0]])),
        (lambda: paddle.tril_indices(2, 3), ("int64", [[0, 1, 1], [0, 0, 1]])),
        (lambda: paddle.triu_indices(2, offset=1), ("int64", [[0], [1]])),
        (lambda: paddle.assign([0.1]), ("float64", [0.1])),
        (lambda: paddle.assign(1), ("int64", [1])),
        (lambda: paddle.shape(paddle.ones([2, 0])), ("int64", [2, 0])),
        (lambda: paddle.shape(paddle.ones([])), ("int64", [])),
        (lambda: paddle.numel(paddle.ones([2, 3])), ("int64", 6)),
        (lambda: paddle.rank(paddle.ones([2, 3])), ("int32", 2)),
        (lambda: paddle.is_empty(paddle.ones([0])), ("bool", True)),
        (lambda: paddle.arange(1).new_ones(1, 2), ("int64", [[1, 1]])),
        (lambda: paddle.Tensor(), ("float32", [])),
        (lambda: paddle.Tensor(1, 2), ("float32", [[0, 0]])),
        (lambda: paddle.Tensor([1, 2]), ("float32", [1, 2])),
        (lambda: paddle.Tensor(np.array([1])), ("int64", [1])),
    ],
)
def test_creation(make, expected):
    assert described(make()) == expected


@pytest.mark.parametrize(
    ("make", "error", "text"),
    [
        (lambda: paddle.zeros([2, -3]), ValueError, "-3"),
        (lambda: paddle.zeros([1.5]), TypeError, "float"),
        (lambda: paddle.zeros([2**40, 2**40]), ValueError, str(2**40)),
        (lambda: paddle.zeros([2**50]), MemoryError, None),
        (lambda: paddle.zeros([1], "real"), TypeError, "real"),
        (lambda: paddle.zeros([1], device="gpu:7"), ValueError, "gpu:7"),
        (lambda: paddle.arange(0, 1, 0), ValueError, "step"),
        (lambda: paddle.arange(np.inf), ValueError, "inf"),
        (lambda: paddle.arange(1e30), ValueError, "too many"),
        (lambda: paddle.linspace(0, 1, -1), ValueError, "-1"),
        (lambda: paddle.eye(-1), TypeError, "-1"),
    ],
)
def test_creation_refuses(make, error, text):
    with pytest.raises(error, match=text):
        make()


def test_creation_keywords():
    out = paddle.zeros([1], "int32")
    assert paddle.ones([2], out=out, requires_grad=True, device="cpu") is out
    assert described(out) == ("float32", [1, 1])
    assert not out.stop_gradient


def test_range_includes_its_end():
    assert paddle.range(3).tolist() == [0.0, 1.0, 2.0, 3.0]
    assert paddle.range(1, 2, 0.5).tolist() == [1, 1.5, 2]
    assert paddle.range(4, 1, -2, "int64").tolist() == [4, 2]


def test_other_ways_to_wrap_data():
    array = np.ones(2)
    for tensor in paddle.from_numpy(array), paddle.as_tensor(array), paddle.asarray(array):
        assert (tensor.dtype, tensor.add_(1).tolist()) == (paddle.float64, [2, 2])
    assert array.tolist() == [1, 1]
    assert paddle.asarray(tensor, copy=False).data_ptr() == tensor.data_ptr()
    assert not paddle.as_tensor([1.0], requires_grad=True).stop_gradient
    assert paddle.LongTensor([1.5, 2]).tolist() == [1, 2]
    assert (paddle.HalfTensor(2, 3).shape, paddle.HalfTensor().dtype) == ([2, 3], paddle.float16)


def test_linspace_between_complex_ends():
    assert paddle.linspace(2, 1j, 3, "complex64").tolist() == [2, 1 + 0.5j, 1j]
