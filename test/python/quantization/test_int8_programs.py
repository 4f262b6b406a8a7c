"""Converted models run on integers, in our executor and in onnxruntime, and give eager's answer."""

import collections
import copy
import os
import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pytest

import paddle
from onnx_files import export
from paddle import _C, inference, nn
from paddle.static import InputSpec
from quantized_models import MODELS, Net, coarse, conv, exactly_quantized, unit

SPEC = [InputSpec([None, 6, 9, 7])]


def build(name, **options):
    return exactly_quantized(MODELS[name](), coarse(2, 6, 9, 7), **options)


def optimized(function, x):
    """The result, and how many of each op gave it."""
    with _C.Capture() as capture:
        result = function(x)
    function, externals = capture.finish([result])
    nodes = function.optimized().nodes
    names = (node.attributes["name"] if node.op == "elementwise" else node.op for node in nodes)
    return function(externals)[0], collections.Counter(names)


def operators_that_run(file, folder):
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(folder / "optimized.onnx")
    options.log_severity_level = 4
    onnxruntime.InferenceSession(file.path, options, ["CPUExecutionProvider"])
    nodes = onnx.load(options.optimized_model_filepath).graph.node
    return collections.Counter(node.op_type for node in nodes)


@pytest.mark.parametrize("name", MODELS)
def test_a_saved_model_gives_the_bits_of_eager_mode(name, tmp_path):
    model = build(name)
    paddle.jit.save(model, tmp_path / "model", SPEC)
    loaded = paddle.jit.load(tmp_path / "model")
    for batch in (1, 3):
        x = coarse(batch, 6, 9, 7)
        assert len(model(x).unique()) > 3
        np.testing.assert_array_equal(loaded(x), model(x))


@pytest.mark.parametrize("name", MODELS)
def test_onnxruntime_gives_the_same(name, tmp_path):
    model = build(name)
    file = export(tmp_path, model, SPEC)
    # It rounds a convolution's result on the way to a sum or a join.
    rounds_more = name.startswith(("residual", "concat", "adaptive"))
    file.assert_matches(model, coarse(3, 6, 9, 7), tolerance=0.05 if rounds_more else 1e-6)


@pytest.mark.parametrize(
    ("name", "products", "others"),
    [
        ("plain", 2, {"requantize": 1}),
        ("signed", 2, {"requantize": 1}),
        ("tokens", 2, {"requantize": 1}),
        ("depthwise", 2, {"requantize": 1}),
        ("classifier", 3, {"requantize": 1, "reshape": 1}),
        ("ceil pool", 2, {"requantize": 2, "max_pool_values": 1}),
        ("residual", 6, {"requantize": 3, "max_pool_values": 1}),
        ("residual layer", 6, {"requantize": 4, "max_pool_values": 1}),
        ("concat", 3, {"requantize": 2, "concat": 1, "relu": 1}),
    ],
)
def test_all_but_the_first_rounding_is_inside_the_products(name, products, others):
    _, ops = optimized(build(name), coarse(2, 6, 9, 7))
    assert ops == collections.Counter(once=1, int8_product=products, **others)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("plain", {"QLinearConv": 1}),
        ("signed", {"QLinearConv": 1}),
        ("depthwise", {"QLinearConv": 1}),
        ("adaptive pool", {"QLinearConv": 1}),
        ("residual", {"QLinearConv": 5}),
        ("residual layer", {"QLinearConv": 5, "QLinearAdd": 2, "Add": 0, "Relu": 0}),
        ("classifier", {"QLinearConv": 1, "QGemm": 2}),
        ("tokens", {"MatMul": 0, "Gemm": 0}),
    ],
)
def test_onnxruntime_computes_in_integers(name, expected, tmp_path):
    """A convolution that gives a model's output is not rounded, and so stays in floats."""
    found = operators_that_run(export(tmp_path, build(name), SPEC), tmp_path)
    assert {kind: found[kind] for kind in expected} == expected, found


@pytest.mark.parametrize("activation", [nn.Hardswish, nn.Silu, nn.ReLU6, nn.Tanh])
@pytest.mark.parametrize("is_last", [False, True])
@pytest.mark.parametrize("first", [nn.ReLU, nn.Identity])
def test_activations_after_a_sum(activation, is_last, first):
    block = Net(lambda net, x: net.last(net.unit(x) + x), unit=unit(6, 6), last=activation())
    model = nn.Sequential(first(), block, *([] if is_last else [conv(6, 4, 1)]))
    x = coarse(2, 6, 9, 7)
    model = exactly_quantized(model, x)
    np.testing.assert_allclose(optimized(model, x)[0], model(x), rtol=1e-5, atol=1e-5)


def in_float64(model, x):
    """Eager mode's float32 convolutions may round their sums."""
    return copy.deepcopy(model).to(dtype="float64")(x.astype("float64")).astype("float32")


def drawing(seed):
    rng = np.random.default_rng(seed)
    return lambda *choices: choices[rng.integers(len(choices))]


def assert_exact_between_drawn_layers(draw, layer, x):
    """Its input is signed or not, and its result is rounded or not."""
    model = nn.Sequential(*draw([], [nn.ReLU()]), layer, *draw([], [nn.quant.Stub()]))
    model = exactly_quantized(model, x)
    np.testing.assert_array_equal(optimized(model, x)[0], in_float64(model, x))


@pytest.mark.parametrize("seed", range(60))
def test_convolutions_of_drawn_sizes(seed):
    draw = drawing(seed)
    groups = draw(1, 1, 2, 5, 11, 70)
    is_depthwise = groups > 10
    inputs, outputs = (groups * (is_depthwise or draw(1, 2, 3, 4, 8, 17, 70)) for _ in range(2))
    size, stride, dilation = ([draw(1, 1, 2, most) for _ in range(2)] for most in (5, 3, 2))
    padding = [draw(0, 1, 4) for _ in range(4)]
    layer = nn.Conv2D(inputs, outputs, size, stride, padding, dilation, groups)
    x = coarse(draw(1, 3), inputs, draw(9, 10, 23), draw(9, 16))
    assert_exact_between_drawn_layers(draw, layer, x)


@pytest.mark.parametrize("seed", range(30))
def test_deep_convolutions_of_drawn_sizes(seed):
    draw = drawing(seed)
    inputs, outputs = draw(64, 67, 72, 200), draw(3, 64, 100, 750)
    size, stride, dilation = ([draw(1, 1, 1, most) for _ in range(2)] for most in (3, 2, 2))
    layer = nn.Conv2D(inputs, outputs, size, stride, draw(0, 0, [1, 0, 3, 2]), dilation)
    x = coarse(draw(1, 2), inputs, draw(5, 13), draw(6, 9))
    assert_exact_between_drawn_layers(draw, layer, x)


@pytest.mark.parametrize("size", [1, 3])
def test_a_deep_sum_gives_values_to_the_next_sum_and_levels_to_the_next_product(size):
    def block():
        layer = nn.Conv2D(70, 70, size, padding=size // 2)
        return Net(lambda net, x: nn.functional.relu(net.layer(x) + x), layer=layer)

    x = coarse(1, 70, 23, 21)
    model = exactly_quantized(nn.Sequential(block(), block(), block()), x)
    np.testing.assert_array_equal(optimized(model, x)[0], in_float64(model, x))


@pytest.mark.parametrize("seed", range(20))
def test_winograd_tiles_of_drawn_sizes(seed):
    draw = drawing(seed)
    inputs, padding = draw(16, 19, 64, 75), [draw(0, 1, 1, 5) for _ in range(4)]
    layer = nn.Conv2D(inputs, draw(1, 8, 20, 67), 3, padding=padding)
    x = coarse(draw(1, 3), inputs, draw(12, 23, 30), draw(11, 21, 28))
    assert_exact_between_drawn_layers(draw, layer, x)


@pytest.mark.parametrize("seed", range(15))
def test_matrix_products_of_drawn_sizes(seed):
    draw = drawing(seed)
    inputs = draw(1, 7, 64, 301)
    x = coarse(*draw([5], [1, 1], [2, 7], [130]), inputs).abs() * draw(1, -1) + 0.5
    assert_exact_between_drawn_layers(draw, nn.Linear(inputs, draw(1, 9, 150)), x)


@pytest.mark.parametrize("channels", [227, 232, 512])
@pytest.mark.parametrize("pattern", [[1, 1], [1, -1], [-1, -1]])
def test_winograd_holds_the_largest_sums_or_declines(channels, pattern):
    layer = conv(channels, 2, bias_attr=False)
    signs = paddle.to_tensor(np.resize(np.float32(pattern), [1, 1, 20, 21]))
    layer.weight.set_value(signs[..., :3, :3].expand(layer.weight.shape) * 127 / 128)
    x = signs.expand([1, channels, 20, 21]) * 127 / 64
    model = exactly_quantized(layer, x)
    for image in (x, x * 2, x * -2):
        np.testing.assert_array_equal(optimized(model, image)[0], in_float64(model, image))


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("is_rectified", [False, True])
def test_the_largest_products_do_not_saturate(sign, is_rectified, tmp_path):
    layer = conv(64, 16, bias_attr=False)
    layer.weight.set_value(paddle.full(layer.weight.shape, sign * 127 / 128))
    layers = [nn.ReLU()] * is_rectified + [layer, nn.quant.Stub()]
    x = paddle.full([1, 64, 5, 5], 127 / 64)
    model = exactly_quantized(nn.Sequential(*layers), x)
    beyond = x * paddle.linspace(-3, 3, 25).reshape([5, 5])
    file = export(tmp_path, model, [x])
    for image in (x, beyond):
        np.testing.assert_array_equal(optimized(model, image)[0], model(image))
        file.assert_matches(model, image, tolerance=0)


@pytest.mark.parametrize("isa", ["AVX512_CORE", "AVX2_VNNI", "AVX2", "SSE41"])
def test_older_processors_give_the_same_bits(isa):
    wanted = "saturate or drawn or deep or bits_of_eager"
    options = ["-q", "-p", "no:cacheprovider", "-k", wanted]
    command = [sys.executable, "-m", "pytest", *options, __file__]
    environment = os.environ | {"ONEDNN_MAX_CPU_ISA": isa}
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stdout


def test_the_files_hold_int8_and_the_predictor_runs_them(tmp_path):
    model, x = build("classifier"), coarse(4, 6, 9, 7)
    paddle.jit.save(model, tmp_path / "model", SPEC)
    stored = paddle.jit.load(tmp_path / "model").parameters()
    assert [each.dtype for each in stored if each.ndim > 1] == [paddle.int8] * 3
    config = inference.Config(str(tmp_path / "model.pdmodel"), str(tmp_path / "model.pdiparams"))
    np.testing.assert_array_equal(inference.create_predictor(config).run([x])[0], model(x))


def test_kept_float_weights_give_the_same(tmp_path):
    model, x = build("classifier", remain_weight=True), coarse(4, 6, 9, 7)
    assert all(each.dtype == paddle.float32 for each in model.parameters())
    paddle.seed(0)
    np.testing.assert_array_equal(model(x), build("classifier")(x))
    result, ops = optimized(model, x)
    np.testing.assert_array_equal(result, model(x))
    assert ops["int8_product"] == 3
    assert operators_that_run(export(tmp_path, model, SPEC), tmp_path)["QGemm"] == 2


def test_a_static_model_follows_newly_loaded_weights_and_scales():
    model, other, x = build("residual"), build("residual"), coarse(2, 6, 9, 7)
    static = paddle.jit.to_static(lambda x: model(x), full_graph=True)
    assert not np.array_equal(static(x), other(x))
    assert model.set_state_dict(other.state_dict()) == ([], [])
    np.testing.assert_array_equal(static(x), other(x))


def test_special_values_and_empty_batches_are_as_in_eager_mode():
    model, x = build("plain"), coarse(2, 6, 9, 7)
    x[0, 0, 0, :3] = paddle.to_tensor([np.nan, np.inf, -np.inf])
    for batch in (x, x[:0], x[:, :, ::2]):
        np.testing.assert_array_equal(optimized(model, batch)[0], model(batch))


def test_an_old_opset_computes_the_same_in_floats(tmp_path):
    model = build("residual")
    file = export(tmp_path, model, SPEC, opset_version=11)
    assert "QuantizeLinear" not in file.operators
    file.assert_matches(model, coarse(2, 6, 9, 7))
