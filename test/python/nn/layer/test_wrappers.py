"""Layers that wrap a function: each must hand it every setting. The op records check the math."""

import numpy as np
import pytest

import paddle
import paddle.nn.functional as F
from paddle import nn


def sample(*shape):
    return paddle.to_tensor(np.random.default_rng(0).normal(0, 2, shape).astype("float32"))


def assert_close(actual, expected):
    actual, expected = ((v if isinstance(v, tuple | list) else [v]) for v in (actual, expected))
    for a, b in zip(actual, expected, strict=True):
        assert list(a.shape) == list(b.shape)
        np.testing.assert_allclose(np.asarray(a), np.asarray(b), rtol=1e-5, atol=1e-5)


WINDOW = {"kernel_size": 3, "stride": 2, "padding": 1, "ceil_mode": True}
AVERAGE = {**WINDOW, "exclusive": False}
PLAIN = "ReLU ReLU6 Sigmoid Hardsigmoid Tanh Tanhshrink Softsign Swish Hardswish Mish Silu"
STATELESS = [
    *((name, name.lower(), 2, {}) for name in PLAIN.split()),
    ("LogSigmoid", "log_sigmoid", 2, {}),
    ("GELU", "gelu", 2, {"approximate": True}),
    ("LeakyReLU", "leaky_relu", 2, {"negative_slope": 0.3}),
    ("ELU", "elu", 2, {"alpha": 0.3}),
    ("CELU", "celu", 2, {"alpha": 0.3}),
    ("SELU", "selu", 2, {"scale": 1.5, "alpha": 0.3}),
    ("ThresholdedReLU", "thresholded_relu", 2, {"threshold": 0.3, "value": 5.0}),
    ("Hardtanh", "hardtanh", 2, {"min": -0.3, "max": 2.0}),
    ("Hardshrink", "hardshrink", 2, {"threshold": 1.5}),
    ("Softshrink", "softshrink", 2, {"threshold": 1.5}),
    ("Softplus", "softplus", 2, {"beta": 2.0, "threshold": 1.0}),
    ("Softmax", "softmax", 2, {"axis": 0}),
    ("LogSoftmax", "log_softmax", 2, {"axis": 0}),
    ("GLU", "glu", 2, {"axis": 0}),
    ("Maxout", "maxout", 4, {"groups": 2, "axis": 3}),
    ("RReLU", "rrelu", 2, {"lower": 0.2, "upper": 0.6}),
    ("Dropout", "dropout", 3, {"p": 0.3, "axis": 1, "mode": "downscale_in_infer"}),
    ("Dropout2D", "dropout2d", 4, {"p": 0.3, "data_format": "NHWC"}),
    ("Dropout3D", "dropout3d", 5, {"p": 0.3, "data_format": "NDHWC"}),
    ("AlphaDropout", "alpha_dropout", 2, {"p": 0.3}),
    ("FeatureAlphaDropout", "feature_alpha_dropout", 3, {"p": 0.3}),
    ("LocalResponseNorm", "local_response_norm", 4, {"size": 3, "alpha": 1.0, "k": 2.0}),
    *((f"MaxPool{n}D", f"max_pool{n}d", n + 2, WINDOW) for n in (1, 2, 3)),
    ("MaxPool2D", "max_pool2d", 4, {"kernel_size": 2, "return_mask": True}),
    ("AvgPool1D", "avg_pool1d", 3, AVERAGE),
    ("AvgPool2D", "avg_pool2d", 4, {**AVERAGE, "data_format": "NHWC"}),
    ("AvgPool3D", "avg_pool3d", 5, {**AVERAGE, "divisor_override": 2}),
    *(
        (f"Adaptive{kind}Pool{n}D", f"adaptive_{kind.lower()}_pool{n}d", n + 2, {"output_size": 3})
        for kind in ("Avg", "Max")
        for n in (1, 2, 3)
    ),
    ("LPPool1D", "lp_pool1d", 3, {**WINDOW, "norm_type": 2, "data_format": "NLC"}),
    ("LPPool2D", "lp_pool2d", 4, {**WINDOW, "norm_type": 4}),
    (
        "FractionalMaxPool2D",
        "fractional_max_pool2d",
        4,
        {"output_size": 3, "kernel_size": 2, "random_u": 0.3},
    ),
    ("FractionalMaxPool3D", "fractional_max_pool3d", 5, {"output_size": 3, "return_mask": True}),
    ("Upsample", "interpolate", 4, {"size": [5, 7], "mode": "bicubic", "align_corners": True}),
    (
        "Upsample",
        "interpolate",
        3,
        {
            "scale_factor": 1.7,
            "mode": "linear",
            "align_mode": 1,
            "data_format": "NWC",
            "recompute_scale_factor": True,
        },
    ),
    ("UpsamplingNearest2D", "interpolate", 4, {"size": 6, "data_format": "NHWC"}),
    ("Unfold", "unfold", 4, {"kernel_sizes": 2, "dilations": 2, "paddings": 1, "strides": 3}),
    (
        "Fold",
        "fold",
        3,
        {"output_sizes": 4, "kernel_sizes": 2, "dilations": 2, "paddings": 1, "strides": 3},
    ),
    ("PixelShuffle", "pixel_shuffle", 4, {"upscale_factor": 2, "data_format": "NHWC"}),
    ("PixelUnshuffle", "pixel_unshuffle", 4, {"downscale_factor": 2, "data_format": "NHWC"}),
    ("ChannelShuffle", "channel_shuffle", 4, {"groups": 2, "data_format": "NHWC"}),
]


@pytest.mark.parametrize(("name", "function", "rank", "settings"), STATELESS)
def test_stateless_layers(name, function, rank, settings):
    x, layer = sample(*[4] * rank), getattr(nn, name)(**settings)
    paddle.seed(0)
    expected = getattr(F, function)(x, **settings)
    paddle.seed(0)
    assert_close(layer(x), expected)
    assert repr(layer).startswith(f"{name}(")


@pytest.mark.parametrize("name", ["Dropout", "Dropout2D", "AlphaDropout", "FeatureAlphaDropout"])
def test_dropout_stops_in_eval(name):
    x = sample(4, 4, 4, 4)
    assert_close(getattr(nn, name)().eval()(x), x)


SCORES, CLASSES, WEIGHT = sample(4, 3), paddle.to_tensor([0, 2, 1, 2]), sample(3).abs()
CHANCES = F.softmax(SCORES * -0.5)
TRIPLET = SCORES, CHANCES, SCORES * 0.5
ALIGNED = paddle.to_tensor([[1, 0]]), paddle.to_tensor([4]), paddle.to_tensor([2])


@pytest.mark.parametrize(
    ("name", "function", "inputs", "settings"),
    [
        ("L1Loss", "l1_loss", (SCORES, CHANCES), {}),
        ("MSELoss", "mse_loss", (SCORES, CHANCES), {}),
        ("SmoothL1Loss", "smooth_l1_loss", (SCORES, CHANCES), {"delta": 2.0, "is_huber": False}),
        ("KLDivLoss", "kl_div", (SCORES, CHANCES), {"log_target": True}),
        ("NLLLoss", "nll_loss", (SCORES, CLASSES), {"weight": WEIGHT, "ignore_index": 1}),
        (
            "CrossEntropyLoss",
            "cross_entropy",
            (SCORES, CLASSES),
            {"weight": WEIGHT, "ignore_index": 1},
        ),
        (
            "CrossEntropyLoss",
            "cross_entropy",
            (SCORES, CHANCES),
            {"soft_label": True, "label_smoothing": 0.1},
        ),
        ("BCELoss", "binary_cross_entropy", (CHANCES, CHANCES), {"weight": WEIGHT}),
        (
            "BCEWithLogitsLoss",
            "binary_cross_entropy_with_logits",
            (SCORES, CHANCES),
            {"pos_weight": WEIGHT},
        ),
        (
            "MarginRankingLoss",
            "margin_ranking_loss",
            (SCORES, CHANCES, SCORES.sign()),
            {"margin": 2.0},
        ),
        ("HingeEmbeddingLoss", "hinge_embedding_loss", (CHANCES, SCORES.sign()), {"margin": 2.0}),
        (
            "CosineEmbeddingLoss",
            "cosine_embedding_loss",
            (SCORES, CHANCES, CLASSES - 1),
            {"margin": -0.9},
        ),
        ("SoftMarginLoss", "soft_margin_loss", (CHANCES, SCORES.sign()), {}),
        (
            "MultiLabelSoftMarginLoss",
            "multi_label_soft_margin_loss",
            (SCORES, CHANCES),
            {"weight": WEIGHT},
        ),
        (
            "MultiMarginLoss",
            "multi_margin_loss",
            (SCORES, CLASSES),
            {"p": 2, "margin": 3.0, "weight": WEIGHT},
        ),
        (
            "MultiLabelMarginLoss",
            "multi_label_margin_loss",
            (SCORES, CLASSES[:, None].tile([3])),
            {},
        ),
        (
            "TripletMarginLoss",
            "triplet_margin_loss",
            TRIPLET,
            {"margin": 3.0, "p": 1, "epsilon": 0.5, "swap": True},
        ),
        (
            "TripletMarginWithDistanceLoss",
            "triplet_margin_with_distance_loss",
            TRIPLET,
            {"distance_function": F.square_error_cost, "margin": 3.0, "swap": True},
        ),
        (
            "PoissonNLLLoss",
            "poisson_nll_loss",
            (CHANCES, SCORES.abs()),
            {"log_input": False, "full": True, "epsilon": 0.5},
        ),
        (
            "GaussianNLLLoss",
            "gaussian_nll_loss",
            (SCORES, -SCORES, CHANCES),
            {"full": True, "epsilon": 0.3},
        ),
        ("CTCLoss", "ctc_loss", (SCORES[:, None], *ALIGNED), {"blank": 2, "zero_infinity": True}),
        ("RNNTLoss", "rnnt_loss", (sample(1, 4, 3, 3), *ALIGNED), {"blank": 2}),
    ],
)
@pytest.mark.parametrize("reduction", ["mean", "none"])
def test_losses(name, function, inputs, settings, reduction):
    expected = getattr(F, function)(*inputs, reduction=reduction, **settings)
    assert_close(getattr(nn, name)(reduction=reduction, **settings)(*inputs), expected)


def randomised(layer):
    paddle.seed(0)
    for parameter in layer.parameters():
        if parameter.trainable:
            nn.initializer.Normal()(parameter)
    return layer


def test_linear_maps():
    x, y = sample(5, 3), sample(5, 4)
    linear, bilinear = randomised(nn.Linear(3, 2)), randomised(nn.Bilinear(3, 4, 2))
    assert_close(linear(x), x.numpy() @ linear.weight.numpy() + linear.bias.numpy())
    products = np.einsum("ni,kij,nj->nk", x.numpy(), bilinear.weight.numpy(), y.numpy())
    assert_close(bilinear(x, y), products + bilinear.bias.numpy())
    assert nn.Linear(3, 2, bias_attr=False).bias is None


def test_embedding_neither_reads_nor_trains_its_padding():
    layer = nn.Embedding(4, 2, padding_idx=-1)
    rows = layer(paddle.to_tensor([1, 3, 1]))
    assert_close(rows, layer.weight.numpy()[[1, 3, 1]])
    rows.sum().backward()
    assert layer.weight[3].tolist() == [0, 0] and layer.weight.grad[:, 0].tolist() == [0, 2, 0, 0]


def test_a_given_embedding_table_is_a_parameter():
    layer = nn.Embedding(4, 2, _weight=sample(4, 2))
    assert_close(layer.state_dict()["weight"], sample(4, 2))
    assert layer.weight.trainable


@pytest.mark.parametrize("rank", [1, 2, 3])
@pytest.mark.parametrize("suffix", ["", "Transpose"])
def test_convolutions(rank, suffix):
    settings = {"stride": 3, "padding": 1, "dilation": 2, "groups": 2}
    settings["data_format"] = ["NLC", "NHWC", "NDHWC"][rank - 1]
    if suffix:
        settings["output_padding"] = 1
    layer = randomised(getattr(nn, f"Conv{rank}D{suffix}")(4, 6, 2, **settings))
    function = getattr(F, f"conv{rank}d" + ("_transpose" if suffix else ""))
    x = sample(2, *[5] * rank, 4)
    assert_close(layer(x), function(x, layer.weight, layer.bias, **settings))


@pytest.mark.parametrize(
    ("prefix", "mode", "numpy_mode"),
    [
        ("Zero", "zeros", "constant"),
        ("Reflection", "reflect", "reflect"),
        ("Replication", "replicate", "edge"),
        ("Circular", "circular", "wrap"),
    ],
)
def test_padding_modes(prefix, mode, numpy_mode):
    x = sample(1, 2, 3, 4)
    expected = np.pad(x.numpy(), [(0, 0), (0, 0), (0, 2), (1, 0)], numpy_mode)
    pad = getattr(nn, f"{prefix}Pad2D")
    assert_close(pad([1, 0, 0, 2])(x), expected)
    assert_close(pad([1, 0, 0, 2])(x[0]), expected[0])
    conv = nn.Conv2D(2, 2, 3, padding=1, padding_mode=mode)
    assert_close(conv(x), F.conv2d(pad(1)(x), conv.weight, conv.bias))


def standardised(x, axes):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + 0.1)


@pytest.mark.parametrize(
    ("name", "rank"),
    [
        ("BatchNorm", 4),
        ("BatchNorm1D", 2),
        ("BatchNorm1D", 3),
        ("BatchNorm2D", 4),
        ("BatchNorm3D", 5),
        ("SyncBatchNorm", 4),
    ],
)
def test_batch_norm_learns_in_training_and_recalls_in_eval(name, rank):
    layer = randomised(getattr(nn, name)(3, momentum=0.75, epsilon=0.1))
    assert list(layer.state_dict()) == ["weight", "bias", "_mean", "_variance"]
    x = sample(4, *[3] * (rank - 1))
    data, axes = x.numpy(), (0, *range(2, rank))
    weight, bias = (p.numpy().reshape(-1, *[1] * (rank - 2)) for p in (layer.weight, layer.bias))
    assert_close(layer(x), standardised(data, axes) * weight + bias)
    mean, variance = data.mean(axes, keepdims=True) / 4, 0.75 + data.var(axes, keepdims=True) / 4
    assert_close(layer.eval()(x), (data - mean) / np.sqrt(variance + 0.1) * weight + bias)


def test_batch_norm_options():
    x = paddle.to_tensor([[-1.0], [3.0]])
    assert_close(nn.BatchNorm(1, act="relu", is_test=True, epsilon=0.0)(x), F.relu(x))
    assert_close(nn.BatchNorm1D(1, epsilon=0.0, use_global_stats=True)(x), x)
    plain = nn.Sequential(nn.BatchNorm1D(1, bias_attr=False)).eval()
    weight = plain[0].weight
    synced = nn.SyncBatchNorm.convert_sync_batchnorm(plain)[0]
    assert isinstance(synced, nn.SyncBatchNorm) and not synced.training
    assert synced.weight is weight and synced.bias is None


def test_per_sample_norms():
    x = sample(2, 4, 3)
    data = x.numpy()
    for layer, normal, shape in [
        (nn.LayerNorm([4, 3], eps=0.1), standardised(data, (1, 2)), (4, 3)),
        (nn.GroupNorm(2, 4, 0.1), standardised(data.reshape(2, 2, 6), 2).reshape(2, 4, 3), (4, 1)),
        (nn.InstanceNorm1D(4, 0.1), standardised(data, 2), (4, 1)),
    ]:
        scale, shift = (p.numpy().reshape(shape) for p in randomised(layer).parameters())
        assert_close(layer(x), normal * scale + shift)


@pytest.mark.parametrize("rank", [1, 2, 3])
def test_unpooling_puts_the_maxima_back(rank):
    x = sample(2, 2, *[5] * rank).abs()
    pool = getattr(nn, f"MaxPool{rank}D")(2, return_mask=True)
    unpooled = getattr(nn, f"MaxUnPool{rank}D")(2)(*pool(x), output_size=x.shape)
    assert_close(pool(unpooled), pool(x))
    assert (unpooled != 0).sum() == pool(x)[0].size


def test_remaining_shape_and_distance_layers():
    x = sample(1, 6, 2, 2)
    assert_close(nn.Unflatten(1, [-1, 3])(x), x.reshape([1, 2, 3, 2, 2]))
    assert_close(nn.UpsamplingBilinear2D(3)(x)[..., 1, 1], x.mean([2, 3]))
    assert_close(nn.PairwiseDistance(1, 0.5, True)(x, x), np.ones((1, 6, 2, 1)))


def test_hierarchical_losses_describe_distributions():
    x, classes = sample(1, 8).tile([7, 1]), paddle.arange(7)
    assert_close(randomised(nn.HSigmoidLoss(8, 7))(x, classes).neg().exp().sum(), paddle.ones([]))
    layer = randomised(nn.AdaptiveLogSoftmaxWithLoss(8, 7, [2, 4], div_value=2.0, head_bias=True))
    logs, loss = layer(x, classes)
    assert_close([logs.exp().sum(), loss], [paddle.ones([]), -logs.mean()])
    assert_close([layer.log_prob(x)[0], layer.predict(x)[0]], [logs, logs.argmax()])
    assert len(layer.parameters()) == 6


def test_prelu_has_a_slope_per_channel():
    layer, x = randomised(nn.PReLU(3)), sample(2, 3, 4)
    slopes = layer.state_dict()["_weight"].numpy()[:, None]
    assert_close(layer(x), np.where(x.numpy() > 0, 1, slopes) * x.numpy())


@pytest.mark.parametrize(
    ("build", "error", "message"),
    [
        (lambda: nn.Conv2D(3, 2, 1, groups=2), ValueError, "2, 3 and 2"),
        (lambda: nn.Conv2D(2, 2, [1, 1, 1]), ValueError, "kernel_size"),
        (lambda: nn.Conv2D(2, 2, 1, padding_mode="x"), ValueError, "'x'"),
        (lambda: nn.Conv2D(2, 2, 1, weight_attr=False), AssertionError, "weight_attr"),
        (lambda: nn.Embedding(3, 2, 3), ValueError, r"\[-3, 3\)"),
        (lambda: nn.BatchNorm2D(2)(sample(2, 2)), ValueError, "4D input, but got 2D"),
        (lambda: nn.LayerNorm(3)(sample(2, 2)), ValueError, r"\[3\]"),
        (lambda: nn.MSELoss("x"), ValueError, "reduction"),
    ],
)
def test_bad_arguments(build, error, message):
    with pytest.raises(error, match=message):
        build()
