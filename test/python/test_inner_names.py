"""The names off the main paths that published projects rely on."""

import numpy as np
import pytest

import paddle
from paddle import common_ops_import, nn
from paddle.nn.layer.layers import in_declarative_mode


def test_an_initializer_takes_a_parameter_and_its_block():
    weight = nn.Linear(2, 2).weight
    nn.initializer.Constant(3.0)(weight, weight.block)
    assert weight.tolist() == [[3, 3], [3, 3]]
    assert paddle.in_dynamic_mode()


def test_a_pool_keeps_its_size_under_two_names():
    pool = nn.AdaptiveAvgPool2D(1)
    assert pool._output_size == 1
    pool._output_size = 2
    assert pool(paddle.ones([1, 1, 4, 4])).shape == [1, 1, 2, 2]


def test_the_tensor_package_makes_tensors():
    x = paddle.tensor([1, 2], dtype="float32", requires_grad=True)
    assert (x.tolist(), x.dtype, x.stop_gradient) == ([1, 2], paddle.float32, False)
    assert paddle.tensor.add is paddle.add


def test_code_can_tell_that_it_is_captured_and_mark_half_precision():
    def step(x):
        with paddle.static.amp.fp16_guard():
            return x + in_declarative_mode()

    x = paddle.zeros([])
    assert (step(x).item(), paddle.jit.to_static(step, full_graph=True)(x).item()) == (0, 1)


def test_argument_checks_apply_in_static_mode():
    check = common_ops_import.check_variable_and_dtype
    check(paddle.ones([1]), "x", ["int64"], "op")
    paddle.enable_static()
    try:
        with paddle.static.program_guard(paddle.static.Program()):
            x = paddle.static.data("x", [1], "float32")
            check(x, "x", ["float32"], "op")
            with pytest.raises(TypeError, match=r"op: x must be \['int64'\], but got float32"):
                check(x, "x", ["int64"], "op")
            with pytest.raises(TypeError, match="but got list"):
                check([1], "x", ["int64"], "op")
    finally:
        paddle.disable_static()


def test_dtypes_under_other_names():
    kinds = paddle.framework.core.VarDesc.VarType
    assert paddle.ones([1], kinds.INT8).dtype == paddle.int8
    assert paddle.ones([1]).type == kinds.DENSE_TENSOR
    assert list(map(common_ops_import.convert_dtype, [kinds.FP32, kinds.BF16])) == [
        "float32",
        "uint16",
    ]


def test_float8_can_be_compared_with_but_not_held():
    assert paddle.float8_e4m3fn not in (paddle.float8_e5m2, *paddle.dtype)
    with pytest.raises(ValueError, match="but not float8_e5m2"):
        paddle.ones([1]).astype(paddle.float8_e5m2)


def test_a_scaled_product_is_summed_in_float32():
    x = paddle.to_tensor([[256.0] * 4, [-256.0] * 4], "float16")
    bias = paddle.to_tensor([1.0, 2.0], "float16")
    result = paddle.linalg.fp8_fp8_half_gemm_fused(x, x, False, True, bias, 2**-16, act="relu")
    np.testing.assert_array_equal(result.numpy(), np.float16([[5, 0], [0, 6]]), strict=True)


def test_cuda_seeds_the_one_generator():
    paddle.cuda.manual_seed_all(3)
    first = paddle.rand([2]).tolist()
    paddle.seed(3)
    assert paddle.rand([2]).tolist() == first


@pytest.mark.parametrize("kind", [nn.initializer.Normal, nn.initializer.TruncatedNormal])
def test_a_bad_mean_is_refused_when_the_initializer_runs(kind):
    weight = nn.Linear(2, 2).weight
    initializer = kind(weight, std=0.02)
    with pytest.raises(AssertionError, match="one element"):
        initializer(weight)


def test_a_layer_helper_makes_parameters_in_dynamic_mode():
    helper = common_ops_import.LayerHelper("scale")
    weight = helper.create_parameter(nn.initializer.Constant(2.0), [2], "float32")
    assert (weight.tolist(), weight.stop_gradient) == ([2, 2], False)


def test_each_distribution_has_a_module():
    from paddle.distribution.gumbel import Gumbel

    from paddle.distribution import independent

    assert Gumbel is paddle.distribution.Gumbel
    assert independent.Independent is paddle.distribution.Independent
