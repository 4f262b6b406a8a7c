"""The fast float32 kernels against float64, in value and gradient, on seeded random problems."""

import numpy as np
import pytest

import paddle
import paddle.nn.functional as F
from records import nn_window

CHANNELS = [1, 2, 3, 4, 5, 7, 8, 15, 16, 17, 24, 31, 32, 33, 48, 63, 64, 65, 70]
LONGEST_SIDE = {1: 40, 2: 13, 3: 6}


def seeds(count):
    return pytest.mark.parametrize("rng", range(count), indirect=True)


@pytest.fixture
def rng(request):
    return np.random.default_rng(getattr(request, "param", 0))


def floats(rng, *shape):
    return rng.standard_normal(shape).astype("float32")


def ints(rng, low, high, count):
    return rng.integers(low, high, count, endpoint=True).tolist()


def with_nan(rng, array):
    array.flat[rng.integers(array.size)] = np.nan
    return array


def through_conv(x):
    """The same values, in whatever layout convolution leaves. NaN stays in its own channel."""
    channels = x.shape[1]
    weight = paddle.ones([channels, 1] + [1] * (x.ndim - 2), x.dtype)
    return getattr(F, f"conv{x.ndim - 2}d")(x, weight, groups=channels)


def either_layout(rng):
    return through_conv if rng.random() < 0.5 else lambda x: x


def evaluate(function, arrays, dtype):
    """The result, then the gradient of a fixed weighted sum of it for each array."""
    inputs = [paddle.to_tensor(array.astype(dtype), stop_gradient=False) for array in arrays]
    y = function(*inputs)
    assert y.dtype == inputs[0].dtype
    seed = np.asarray(floats(np.random.default_rng(1), *y.shape), dtype)
    gradients = paddle.grad([y], inputs, [paddle.to_tensor(seed)])
    return [tensor.numpy() for tensor in (y, *gradients)]


def assert_close(got, wanted, tolerance=1e-5, label=""):
    assert got.shape == wanted.shape, label
    largest = max(np.abs(wanted[np.isfinite(wanted)]).max(initial=0), 1)
    np.testing.assert_allclose(got, wanted, rtol=0, atol=tolerance * largest, err_msg=label)


def check(function, *arrays, reference=None, tolerance=1e-5):
    single, double = (evaluate(function, arrays, dtype) for dtype in ("float32", "float64"))
    for i, (got, wanted) in enumerate(zip(single, double, strict=True)):
        assert_close(got, wanted, tolerance, f"gradient {i - 1}" if i else "value")
    if reference:
        wanted = reference(*(array.astype("float64") for array in arrays))
        assert_close(double[0], wanted, 1e-12, "float64 value")


def random_convolution(rng, transposed):
    """The name, the operands and the options of a convolution."""
    rank = int(rng.choice([1, 2, 2, 2, 3]))
    kind = rng.choice(["dense", "dense", "grouped", "depthwise"])
    if kind == "dense":
        groups, (inputs, outputs) = 1, rng.choice(CHANNELS, 2).tolist()
    elif kind == "grouped":
        groups, (inputs, outputs) = int(rng.integers(2, 5)), ints(rng, 1, 17, 2)
    else:
        groups, inputs, outputs = int(rng.choice(CHANNELS)), 1, int(rng.integers(1, 3))
    window = np.array(ints(rng, 1, 3 if rank == 3 else 5, rank))
    options = {
        "stride": ints(rng, 1, 3, rank),
        "dilation": ints(rng, 1, int(rng.integers(1, 4)), rank),
        "padding": ints(rng, 0, 3, 2 * rank),
        "groups": groups,
    }
    reach = (window - 1) * options["dilation"]
    padded = np.reshape(options["padding"], (rank, 2)).sum(1)
    if transposed:
        least = -((reach - padded) // options["stride"]) + 1
        options["output_padding"] = rng.integers(options["stride"]).tolist()
        channels = groups * inputs, outputs
    else:
        least = reach + 1 - padded
        channels = groups * outputs, inputs
    sizes = np.maximum(ints(rng, 1, LONGEST_SIDE[rank], rank), least)
    arrays = [
        floats(rng, rng.integers(1, 4), groups * inputs, *sizes),
        floats(rng, *channels, *window),
    ]
    if rng.random() < 0.6:
        arrays.append(floats(rng, groups * outputs))
    return f"conv{rank}d" + "_transpose" * transposed, arrays, options


@seeds(60)
@pytest.mark.parametrize("transposed", [False, True])
def test_convolution(rng, transposed):
    name, arrays, options = random_convolution(rng, transposed)
    layout = either_layout(rng)
    reference = nn_window.conv_transpose if transposed else nn_window.conv
    check(
        lambda x, *rest: getattr(F, name)(layout(x), *rest, **options),
        *arrays,
        reference=lambda *operands: reference(*operands, **options),
    )


@pytest.mark.parametrize(
    ("x", "weight", "options"),
    [
        ((16, 1, 28, 28), (6, 1, 3, 3), {"padding": 1}),
        ((16, 6, 14, 14), (16, 6, 5, 5), {}),
        ((3, 3, 65, 63), (64, 3, 7, 7), {"stride": 2, "padding": 3}),
        ((5, 64, 17, 19), (64, 64, 3, 3), {"padding": 1}),
        ((5, 64, 17, 19), (70, 64, 1, 1), {"stride": 2}),
        ((9, 67, 23, 21), (67, 1, 3, 3), {"padding": 1, "groups": 67}),
        ((33, 64, 1, 1), (64, 64, 3, 3), {"padding": 1}),
        ((33, 64, 2, 2), (128, 64, 3, 3), {"padding": 1, "stride": 2}),
    ],
)
def test_convolutions_of_real_networks(rng, x, weight, options):
    arrays = floats(rng, *x), floats(rng, *weight), floats(rng, weight[0])
    check(lambda *operands: F.conv2d(*operands, **options), *arrays)


def scattered(x):
    """The same values, with gaps between them and rows that run backwards."""
    return x.flip(-1).repeat_interleave(2, -1)[..., ::-2]


def check_conv2d(rng, channels, outputs, window, stride, dilation=1, groups=1, most_padding=None):
    """On a random image, whose rows may be shorter or longer than what a kernel takes at once."""
    reach = (window - 1) * dilation + 1
    padding = ints(rng, 0, reach if most_padding is None else most_padding, 4)
    sizes = np.maximum(ints(rng, 1, 27, 2), reach - np.reshape(padding, (2, 2)).sum(1))
    layout = rng.choice([paddle.clone, through_conv, scattered])
    check(
        lambda x, *rest: F.conv2d(layout(x), *rest, stride, padding, dilation, groups),
        floats(rng, rng.integers(1, 4), channels, *sizes),
        floats(rng, outputs, channels // groups, window, window),
        floats(rng, outputs),
    )


@pytest.mark.parametrize("window", [3, 5, 7])
@pytest.mark.parametrize(("stride", "dilation"), [(1, 1), (2, 1), (1, 2), (2, 3)])
def test_depthwise_convolution(rng, window, stride, dilation):
    for channels in (3, 16, 21, 50):
        check_conv2d(rng, channels, channels, window, stride, dilation, groups=channels)


@pytest.mark.parametrize("width", [2, 4, 8, 16])
@pytest.mark.parametrize(("window", "stride"), [(3, 1), (3, 2), (2, 1)])
def test_groups_within_one_vector(rng, width, window, stride):
    for groups in (2, 3, 9):
        check_conv2d(rng, groups * width, groups * width, window, stride, groups=groups)


@pytest.mark.parametrize("window", [2, 3, 5, 7])
@pytest.mark.parametrize(("stride", "dilation"), [(1, 1), (2, 1), (3, 1), (1, 2)])
def test_convolution_of_few_channels(rng, window, stride, dilation):
    for channels, outputs in [(1, 6), (2, 70), (3, 33), (4, 49), (15, 17)]:
        check_conv2d(rng, channels, outputs, window, stride, dilation)


@seeds(10)
@pytest.mark.parametrize(("stride", "most_padding"), [(1, 0), (2, 0), (1, 1)])
def test_pointwise_convolution(rng, stride, most_padding):
    check_conv2d(rng, *ints(rng, 1, 150, 2), 1, stride, most_padding=most_padding)


@seeds(12)
def test_nan_reaches_only_the_windows_that_hold_it(rng):
    name, (x, *rest), options = random_convolution(rng, transposed=False)
    x = with_nan(rng, x)
    y = getattr(F, name)(*map(paddle.to_tensor, (x, *rest)), **options)
    assert_close(y.numpy(), nn_window.conv(x.astype("float64"), *rest, **options))


def test_convolution_follows_every_change_to_its_weight(rng):
    x, weight = (
        paddle.to_tensor(floats(rng, 2, 16, 5, 5)),
        paddle.to_tensor(floats(rng, 16, 16, 3, 3)),
    )
    exported = []

    def write_through_dlpack():
        exported.append(exported[0] if exported else paddle.from_dlpack(weight))
        exported[0][2] = float(len(exported))

    changes = [
        lambda: None,
        lambda: weight.scale_(2.0),
        lambda: weight[3].zero_(),
        lambda: weight.set_value(floats(rng, 16, 16, 3, 3)),
        write_through_dlpack,
        write_through_dlpack,
    ]
    for change in changes:
        change()
        for _ in range(3):
            assert_close(F.conv2d(x, weight).numpy(), nn_window.conv(x.numpy(), weight.numpy()))


def random_pooling(rng):
    """An input, and options under which every window meets it."""
    rank = int(rng.choice([1, 2, 2, 2, 3]))
    window = np.array(ints(rng, 1, 4, rank))
    sizes = np.maximum(ints(rng, 1, LONGEST_SIDE[rank], rank), window)
    stride, pairs = np.array(ints(rng, 1, 3, rank)), rng.integers(window, size=(2, rank)).T
    last_start = -((window - sizes - pairs.sum(1)) // stride) * stride - pairs[:, 0]
    options = {
        "kernel_size": window.tolist(),
        "stride": stride.tolist(),
        "padding": pairs.ravel().tolist(),
        "ceil_mode": bool(rng.random() < 0.5 and all(last_start < sizes)),
    }
    return floats(rng, rng.integers(1, 4), rng.choice(CHANNELS), *sizes), options


def check_pool(kind, x, layout, **options):
    function, reference = getattr(F, f"{kind}{x.ndim - 2}d"), getattr(nn_window, kind)
    check(lambda x: function(layout(x), **options), x, reference=lambda x: reference(x, **options))


@seeds(40)
@pytest.mark.parametrize("values", ["distinct", "tied", "nan"])
def test_max_pool(rng, values):
    x, options = random_pooling(rng)
    if values == "tied":
        x = np.where(x < -1, -np.inf, np.round(x))
    elif values == "nan":
        x = with_nan(rng, x)
    layout = either_layout(rng)
    check_pool("max_pool", x, layout, **options)
    pool = getattr(F, f"max_pool{x.ndim - 2}d")
    _, mask = pool(layout(paddle.to_tensor(x)), return_mask=True, **options)
    np.testing.assert_array_equal(
        mask.numpy(), nn_window.max_pool(x, return_mask=True, **options)[1]
    )


@seeds(40)
def test_avg_pool(rng):
    x, options = random_pooling(rng)
    x = with_nan(rng, x) if rng.random() < 0.25 else x
    check_pool("avg_pool", x, either_layout(rng), exclusive=bool(rng.random() < 0.5), **options)


@seeds(20)
@pytest.mark.parametrize("kind", ["adaptive_avg_pool", "adaptive_max_pool"])
def test_adaptive_pool(rng, kind):
    x, _ = random_pooling(rng)
    check_pool(
        kind, x, either_layout(rng), output_size=ints(rng, 1, rng.choice([1, 7]), x.ndim - 2)
    )


@pytest.mark.parametrize("layout", [through_conv, paddle.clone])
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("max_pool", {"kernel_size": 2}),
        ("max_pool", {"kernel_size": 3, "stride": 2, "padding": 1}),
        ("max_pool", {"kernel_size": 20, "stride": 7}),
        ("avg_pool", {"kernel_size": 3, "stride": 2, "padding": 1}),
        ("adaptive_avg_pool", {"output_size": 1}),
    ],
)
def test_large_pool(rng, layout, kind, options):
    check_pool(kind, floats(rng, 7, 37, 33, 35), layout, **options)


def check_batch_norm(rng, x, training, layout, tolerance=2e-5):
    channels = x.shape[1]
    start = floats(rng, channels), floats(rng, channels) ** 2 + 0.5
    running = []

    def function(x, weight, bias):
        running.append([paddle.to_tensor(values).astype(x.dtype) for values in start])
        return F.batch_norm(layout(x), *running[-1], weight, bias, training, 0.75)

    check(function, x, floats(rng, channels), floats(rng, channels), tolerance=tolerance)
    axes = (0, *range(2, x.ndim))
    batch = x.mean(axes, "float64"), x.var(axes, "float64")
    for statistics in running:
        for got, old, new in zip(statistics, start, batch, strict=True):
            assert_close(got.numpy(), 0.75 * old + 0.25 * new if training else old)


@seeds(25)
@pytest.mark.parametrize("training", [False, True])
def test_batch_norm(rng, training):
    rank = int(rng.integers(4))
    x = floats(rng, rng.integers(5, 9), rng.choice(CHANNELS), *ints(rng, 1, 7, rank))
    x = with_nan(rng, x) if rng.random() < 0.25 else x
    check_batch_norm(rng, x, training, either_layout(rng) if rank else paddle.clone)


@pytest.mark.parametrize("layout", [through_conv, paddle.clone])
@pytest.mark.parametrize("shape", [(9, 67, 23, 21), (5, 3, 150, 151), (300, 130, 1, 1)])
def test_large_batch_norm(rng, layout, shape):
    check_batch_norm(rng, floats(rng, *shape), True, layout)


@pytest.mark.parametrize("layout", [through_conv, paddle.clone])
def test_batch_variance_survives_a_large_mean(rng, layout):
    check_batch_norm(rng, floats(rng, 8, 19, 20, 20) + 1000, True, layout, tolerance=5e-4)


ROWS = [(int(1 + width % 5), width) for width in CHANNELS] + [(3, 5000), (1201, 131), (20001, 10)]


@pytest.mark.parametrize("shape", [shape for shape in ROWS if shape[1] != 2], ids=str)
@pytest.mark.parametrize("parameters", ["both", "weight", "bias", "none"])
def test_layer_norm(rng, shape, parameters):
    names = {"both": ["weight", "bias"], "none": []}.get(parameters, [parameters])

    def function(x, *values):
        return F.layer_norm(x, shape[1], **dict(zip(names, values, strict=True)))

    check(function, floats(rng, *shape), *(floats(rng, shape[1]) for _ in names), tolerance=1e-4)


def test_layer_variance_survives_a_large_mean(rng):
    check(lambda x: F.layer_norm(x, 300), floats(rng, 7, 300) + 1000, tolerance=5e-4)


@pytest.mark.parametrize("shape", ROWS, ids=str)
@pytest.mark.parametrize("function", [F.softmax, F.log_softmax])
@pytest.mark.parametrize("axis", [0, -1])
def test_softmax(rng, shape, function, axis):
    check(lambda x: function(x, axis), floats(rng, *shape) * 5)


@pytest.mark.parametrize("shape", ROWS, ids=str)
@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
def test_cross_entropy(rng, shape, reduction):
    rows, classes = shape
    label = paddle.to_tensor(
        np.where(rng.random(rows) < 0.2, -100, rng.integers(classes, size=rows))
    )
    check(lambda x: F.cross_entropy(x, label, reduction=reduction), floats(rng, *shape) * 5)


ROW_FUNCTIONS = {
    "softmax": F.softmax,
    "log_softmax": F.log_softmax,
    "layer_norm": lambda x: F.layer_norm(x, x.shape[-1]),
    "cross_entropy": lambda x: F.cross_entropy(x, paddle.zeros([3], "int64"), reduction="none"),
}


@pytest.mark.parametrize("name", ROW_FUNCTIONS)
@pytest.mark.parametrize("width", [3, 16, 37])
@pytest.mark.parametrize("position", [0, -1])
def test_nan_spoils_its_own_row_only(rng, name, width, position):
    x = floats(rng, 3, width)
    x[1, position] = np.nan
    for array in evaluate(ROW_FUNCTIONS[name], [x], "float32"):
        assert np.isnan(array[1]).all()
        assert np.isfinite(array[::2]).all()


@pytest.mark.parametrize("name", ["softmax", "log_softmax", "cross_entropy"])
@pytest.mark.parametrize("width", [3, 16, 37])
def test_masked_and_extreme_logits(rng, name, width):
    x = floats(rng, 3, width)
    x[0, 1:] = -np.inf
    x[1, -1] = -np.inf
    x[2] *= 1e4
    check(ROW_FUNCTIONS[name], x)
    assert not any(np.isnan(array).any() for array in evaluate(ROW_FUNCTIONS[name], [x], "float32"))


@seeds(12)
def test_attention(rng):
    batch, heads, queries, keys, width = (int(rng.integers(1, top)) for top in (4, 5, 70, 70, 40))
    arrays = [floats(rng, batch, length, heads, width) for length in (queries, keys, keys)]
    causal = bool(rng.random() < 0.5)
    check(lambda *qkv: F.scaled_dot_product_attention(*qkv, is_causal=causal), *arrays)


@seeds(12)
def test_linear(rng):
    rows, inputs, outputs = int(rng.integers(1, 300)), *rng.choice(CHANNELS, 2)
    arrays = floats(rng, 2, rows, inputs), floats(rng, inputs, outputs), floats(rng, outputs)
    check(F.linear, *arrays, reference=lambda x, weight, bias: x @ weight + bias)


@pytest.mark.parametrize("channels", [1, 3, 4, 7, 9, 16])
@pytest.mark.parametrize("shape", [(33,), (16, 15), (5, 8, 9)])
def test_a_strided_convolution_of_single_pixels(channels, shape):
    convolve = getattr(paddle.nn.functional, f"conv{len(shape)}d")
    x, weight = paddle.randn([4, channels, *shape]), paddle.randn([48, channels, *[1] * len(shape)])
    grads = []
    for dtype in ("float64", *["float32"] * 5):
        operands = [tensor.astype(dtype).detach().requires_grad_() for tensor in (x, weight)]
        grads.append(paddle.grad(convolve(*operands, stride=2).square().mean(), operands))
    for actual, expected in zip(grads[-1], grads[0], strict=True):
        np.testing.assert_allclose(actual.numpy(), expected.numpy(), atol=1e-5)


def test_the_weight_gradient_of_a_very_long_row_stays_accurate():
    x, weight = paddle.rand([1, 1, 2_000_000]), paddle.rand([8, 1, 5]).requires_grad_()
    (grad,) = paddle.grad(F.conv1d(x, weight).mean(), weight)
    np.testing.assert_allclose(grad.numpy(), x.numpy().mean(dtype="float64") / 8, rtol=2e-5)


def test_an_infinite_depthwise_weight_spoils_only_the_gradients_that_it_meets():
    x, weight = paddle.ones([1, 16, 3, 3]).requires_grad_(), paddle.ones([16, 1, 3, 3])
    weight[0, 0, 1, 0] = np.inf
    (grad,) = paddle.grad(F.conv2d(x, weight, padding=1, groups=16).sum(), x)
    assert grad[0, 0].tolist() == [[np.inf, np.inf, 4], [np.inf, np.inf, 6], [np.inf, np.inf, 4]]


@pytest.mark.parametrize(
    ("function", "exact"),
    [(paddle.exp, np.exp), (F.log_sigmoid, lambda x: -np.logaddexp(0, -x))],
    ids=["exp", "log_sigmoid"],
)
def test_inline_math_is_within_two_units_of_the_last_place(function, exact):
    x = np.linspace(-110, 88, 200_001, dtype="float32")
    expected = exact(x.astype("float64"))
    error = function(paddle.to_tensor(x)).numpy() - expected
    assert np.abs(error / np.spacing(expected.astype("float32"))).max() < 2
