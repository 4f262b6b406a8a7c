import numpy as np
import pytest

import paddle
from paddle.nn import quant

A, B = np.random.default_rng(0).uniform(1, 2, (2, 2, 3, 4))


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("add", lambda x, y: (x, y), A + B),
        ("subtract", lambda x, y: (x, y), A - B),
        ("multiply", lambda x, y: (x, y), A * B),
        ("divide", lambda x, y: (x, y), A / B),
        ("matmul", lambda x, y: (x, y, False, True), A @ B.swapaxes(1, 2)),
        ("reshape", lambda x, y: (x, [4, 6]), A.reshape(4, 6)),
        ("transpose", lambda x, y: (x, [1, 2, 0]), A.transpose(1, 2, 0)),
        ("concat", lambda x, y: ([x, y], 1), np.concatenate([A, B], 1)),
        ("flatten", lambda x, y: (x, 1), A.reshape(2, 12)),
    ],
)
def test_functional_layers(name, arguments, expected):
    layer = getattr(quant, name)()
    assert isinstance(layer, quant.FloatFunctionalLayer) and not layer.parameters()
    result = layer(*arguments(paddle.to_tensor(A), paddle.to_tensor(B)))
    np.testing.assert_allclose(result.numpy(), expected, rtol=1e-12)


WEIGHT = np.random.default_rng(1).normal(size=(128, 6)).astype("float32") * [0, 1, 2, 3, 4, 5]


@pytest.mark.parametrize("group_size", [-1, 64])
@pytest.mark.parametrize(("kind", "largest", "rows"), [("int8", 127, 6), ("int4", 7, 3)])
def test_quantized_weights_are_the_nearest_steps(kind, largest, rows, group_size):
    algo, weight = f"weight_only_{kind}", WEIGHT.astype("float32")
    packed, scale = quant.weight_quantize(paddle.to_tensor(weight), algo, group_size=group_size)
    assert (packed.dtype, packed.shape) == (paddle.int8, [rows, 128])
    groups = weight.reshape(1 if group_size == -1 else 2, -1, 6)
    step = np.abs(groups).max(1, keepdims=True) / np.float32(largest)
    expected = (np.round(groups / np.where(step, step, 1)) * step).reshape(128, 6)
    restored = quant.weight_dequantize(packed, scale, algo, "float32", group_size)
    np.testing.assert_allclose(restored, expected, rtol=1e-6)
    x, bias = paddle.rand([2, 3, 128]), paddle.rand([6])
    result = quant.weight_only_linear(x, packed, bias, scale, kind, group_size=group_size)
    np.testing.assert_allclose(result, x.numpy() @ expected + bias.numpy(), atol=1e-4)


def test_llm_int8_rounds_all_features_but_the_outliers():
    packed, scale = quant.weight_quantize(paddle.eye(3), "llm.int8")
    x = paddle.to_tensor([[1.27, 0.014, 100.001], [0.0, 0.0, 0.003]])
    result = quant.llm_int8_linear(x, packed, weight_scale=scale)
    np.testing.assert_allclose(result, [[1.27, 0.01, 100.001], [0, 0, 0.003]], rtol=1e-6)


def test_quantized_weights_that_do_not_fit_are_refused():
    with pytest.raises(ValueError, match="even number"):
        quant.weight_quantize(paddle.ones([4, 3]), "weight_only_int4")
    with pytest.raises(ValueError, match="group_size"):
        quant.weight_quantize(paddle.ones([4, 2]), group_size=64)
    with pytest.raises(ValueError, match="scale"):
        quant.weight_dequantize(paddle.ones([2, 4], "int8"), paddle.ones([4]))
    with pytest.raises(ValueError, match="int8"):
        quant.weight_dequantize(paddle.ones([2, 4]), paddle.ones([2]))
    with pytest.raises(ValueError, match="NaN"):
        quant.weight_quantize(paddle.full([4, 2], np.inf))
    with pytest.raises(ValueError, match="takes 4 inputs"):
        quant.weight_only_linear(
            paddle.ones([3]), paddle.ones([2, 4], "int8"), None, paddle.ones([2])
        )


@pytest.mark.parametrize("rows", [0, 1, 2, 3, 7, 25, 70])
@pytest.mark.parametrize(
    ("kind", "inputs", "lines", "group_size"),
    [("int8", 1, 1, -1), ("int8", 37, 531, -1), ("int8", 256, 9, 64), ("int4", 75, 267, -1),
     ("int4", 256, 5, 128)],
)  # fmt: skip
def test_the_weight_only_kernel_takes_every_byte_and_size(rows, kind, inputs, lines, group_size):
    rng = np.random.default_rng(rows)
    stored = rng.integers(-128, 128, (lines, inputs), dtype="int8")
    levels = stored if kind == "int8" else np.stack([stored << 4 >> 4, stored >> 4], 1)
    levels = levels.reshape(-1, inputs).T
    scale = rng.uniform(1, 2, (max(inputs // group_size, 1), levels.shape[1])).astype("float32")
    x, bias = rng.normal(size=(rows, inputs)).astype("float32"), scale[0] * 9
    expected = x @ (levels * scale.astype("float64").repeat(inputs // len(scale), 0)) + bias
    operands = x, stored, bias, scale[0] if group_size == -1 else scale
    result = quant.weight_only_linear(*map(paddle.to_tensor, operands), kind, None, group_size)
    np.testing.assert_allclose(result, expected, atol=2e-6 * np.abs(expected).max(initial=0))


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_weight_only_linear_keeps_the_dtype_and_passes_gradients(dtype):
    packed, scale = quant.weight_quantize(paddle.to_tensor(WEIGHT, dtype))
    x = paddle.ones([128, 2], dtype).T
    x.stop_gradient = False
    result = quant.weight_only_linear(x, packed, None, scale)
    result.sum().backward()
    restored = quant.weight_dequantize(packed, scale, out_dtype="float32")
    assert result.dtype == x.grad.dtype == x.dtype
    np.testing.assert_allclose(result[1].astype("float32"), restored.sum(0), rtol=0.01)
    np.testing.assert_allclose(x.grad[1].astype("float32"), restored.sum(1), atol=0.15)


def test_apply_per_channel_scale():
    result = quant.apply_per_channel_scale(paddle.to_tensor(A[0]), paddle.to_tensor(B[0, 0]))
    np.testing.assert_array_equal(result, A[0] * B[0, 0])
