"""Dtypes, shapes, devices and flags."""

import pickle

import numpy as np
import pytest

import paddle


@pytest.mark.parametrize("spec", ["float64", "double", float, np.float64, np.dtype("f8")])
def test_spellings_of_a_dtype(spec):
    assert paddle.ones([1], spec).dtype is paddle.float64


def test_dtype_objects():
    assert (str(paddle.float32), paddle.float32.name) == ("paddle.float32", "FLOAT32")
    assert isinstance(paddle.bool, paddle.dtype)
    assert pickle.loads(pickle.dumps(paddle.int8)) is paddle.int8
    with pytest.raises(ValueError, match="uint32"):
        paddle.ones([1], "uint32")


def test_default_dtype():
    paddle.set_default_dtype("float64")
    try:
        assert paddle.get_default_dtype() == "float64"
        tensors = [paddle.to_tensor(0.1), paddle.ones([1]), paddle.rand([1]), paddle.arange(1.0)]
        assert {x.dtype for x in tensors} == {paddle.float64}
        assert paddle.to_tensor(1j).dtype is paddle.complex128
        with pytest.raises(TypeError, match="int32"):
            paddle.set_default_dtype("int32")
    finally:
        paddle.set_default_dtype("float32")


def test_limits():
    assert (paddle.finfo("float16").max, paddle.iinfo(paddle.int8).min) == (65504, -128)
    limits = paddle.finfo(paddle.bfloat16)
    assert paddle.to_tensor([limits.max, 1 + limits.eps], "bfloat16").numpy().tolist() == [
        0x7F7F,
        0x3F81,
    ]
    with pytest.raises(ValueError, match="int32"):
        paddle.finfo("int32")


def test_a_shape_is_a_list_that_gets_along_with_tuples():
    shape = paddle.ones([2, 3]).shape
    assert isinstance(shape, list)
    assert shape == (2, 3) == pickle.loads(pickle.dumps(shape))
    assert shape != (3, 2)
    assert repr((1,) + shape[1:] + (4,)) == "paddle.Size([1, 3, 4])"  # noqa: RUF005
    assert (shape * 2).numel() == 36


def test_devices():
    assert paddle.set_device("cpu") == paddle.CPUPlace()
    assert paddle.get_device() == "cpu"
    assert paddle.is_compiled_with_cuda() == (paddle.device.cuda.device_count() == 1)
    for choose in (lambda: paddle.set_device("gpu:1"), lambda: paddle.CUDAPlace(1)):
        with pytest.raises(ValueError, match="gpu:1"):
            choose()


def test_check_nan_inf_names_the_op():
    paddle.set_flags({"FLAGS_check_nan_inf": True})
    try:
        assert paddle.get_flags("FLAGS_check_nan_inf") == {"FLAGS_check_nan_inf": True}
        with pytest.raises(RuntimeError, match="log"):
            paddle.log(-paddle.ones([1]))
    finally:
        paddle.set_flags({"FLAGS_check_nan_inf": 0})


@pytest.mark.parametrize(
    ("name", "value"),
    [("FLAGS_unknown", 1), ("call_stack_level", 1), ("FLAGS_call_stack_level", "x")],
)
def test_a_bad_flag_changes_nothing(name, value):
    with pytest.raises(ValueError, match=name.removeprefix("FLAGS_")):
        paddle.set_flags({"FLAGS_check_nan_inf": True, name: value})
    assert paddle.get_flags(["FLAGS_check_nan_inf"]) == {"FLAGS_check_nan_inf": False}
