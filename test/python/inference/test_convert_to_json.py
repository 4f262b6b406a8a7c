"""Models written as PaddlePaddle's `.json` give their outputs when they are read back."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

import paddle
import paddle.nn.functional as F
from paddle import nn
from paddle.inference.__main__ import main
from paddle.static import InputSpec
from paddle.vision import models

IMAGES = [[1, 3, 9, 8], [2, 3, 12, 11]]
ROWS = [[3, 4], [5, 4]]
SEQUENCES = [[1, 2, 4], [3, 5, 4]]


def convert(folder, model, shapes):
    sizes = [axis[0] if len(set(axis)) == 1 else None for axis in zip(*shapes, strict=True)]
    paddle.jit.save(model, folder / "ours", [InputSpec(sizes, name="x")])
    main(["convert", str(folder / "ours"), str(folder / "theirs.json")])
    return folder / "theirs.json"


def flattened(value):
    if isinstance(value, (list, tuple)):
        return [tensor for item in value for tensor in flattened(item)]
    return [value]


def check(folder, model, shapes):
    loaded = paddle.jit.load(convert(folder, model, shapes))
    for shape in shapes:
        x = paddle.to_tensor(np.random.default_rng(shape).standard_normal(shape, "float32"))
        for got, wanted in zip(flattened(loaded(x)), flattened(model(x)), strict=True):
            assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
            assert_allclose(got.numpy(), wanted.numpy(), rtol=1e-4, atol=1e-4)


def activations(x):
    names = "relu relu6 silu hardswish hardsigmoid gelu leaky_relu elu mish softplus softsign"
    return [getattr(F, name)(x) for name in names.split()], F.gelu(x, True), F.log_softmax(x * 99)


def arithmetic(x):
    whole = (x * 9).astype("int64")
    return [
        paddle.where(x > 0, x.abs().sqrt(), x[:1].exp()),
        paddle.atan2(x, x[:, :1]).clip(-1, 1).round(),
        paddle.where(x > 1, float("nan"), paddle.maximum(x, paddle.full([], -float("inf")))),
        (whole // 4, whole % 4, whole << 2, ~whole, whole + (2**62 + 1)),
        paddle.logical_or(x > 1, paddle.logical_not(x > -1)),
    ]


def reductions(x):
    found = x.sum(0), x.mean(1, True), x.max(), x.prod(1), (x > 0).any(1), x.cumsum(0)
    return found, x.argmax(1), x.argsort(0), x.topk(2), paddle.nonzero(x > 0)


def indexing(x):
    order, written = x[:, 0].argsort(), x.clone()
    written[::-2, 1:3] = x[0, :2]
    return [
        (x[1:, ::-3], x[order], x[order, order % 4 - 4], F.embedding(order, x), written),
        (paddle.index_put(x, [order[:2] - x.shape[0]], x[:2] * 2), x.index_add(order, 0, x)),
        (paddle.concat([x, x.T.reshape([-1, 4])]), x.split([1, 3], 1), F.pad(x, [1, 0, 0, 2])),
        (paddle.arange(x.shape[0]), paddle.ones_like(x), x.expand([2, -1, -1])),
    ]


def pooling(x):
    return [
        (F.max_pool2d(x, 3, 2, 1, True), F.max_pool2d(x, 2, ceil_mode=True)),
        (F.avg_pool2d(x, 3, 1, [0, 2, 1, 0], exclusive=False), F.avg_pool1d(x[:, 0], 2)),
        (F.adaptive_avg_pool2d(x, 5), F.adaptive_max_pool2d(x, 3), F.avg_pool3d(x[:, None], 2)),
        (F.interpolate(x, scale_factor=2), F.interpolate(x, [5, 7], mode="bilinear")),
    ]


def control_flow(x):
    y = x[:2] * 2 if x.shape[0] > 3 else x
    while y.abs().sum() < 200:
        y = paddle.concat([y, y[:1] * 3])
    return y


def repeats(x):
    y = x + 1
    return x, y, y, y, paddle.ones([2]), paddle.ones([2])


def encoder():
    return nn.TransformerEncoderLayer(4, 2, 8, activation="gelu")


def convolutions():
    return nn.Sequential(
        nn.Conv2D(3, 4, 3, 2, "SAME"),
        nn.BatchNorm2D(4),
        nn.Conv2D(4, 4, 2, padding=[0, 1, 2, 0], dilation=2, groups=4),
        nn.GroupNorm(2, 4, epsilon=0.1),
        nn.Conv2DTranspose(4, 2, 3, 2, 1, 1),
        nn.Flatten(2),
        nn.Conv1D(2, 2, 3),
    )


FUNCTIONS = [activations, arithmetic, reductions, indexing, control_flow, repeats]
LAYERS = {
    "convolutions": (convolutions, IMAGES),
    "encoder": (encoder, SEQUENCES),
    "lstm": (lambda: nn.LSTM(4, 3, 2, "bidirect"), SEQUENCES),
    "gru": (lambda: nn.GRU(4, 3), SEQUENCES),
    "rnn": (lambda: nn.SimpleRNN(4, 3, activation="relu"), SEQUENCES),
    "lenet": (models.LeNet, [[1, 1, 28, 28], [2, 1, 28, 28]]),
    "mobilenet": (lambda: models.mobilenet_v3_small(scale=0.25), [[1, 3, 32, 32], [2, 3, 40, 33]]),
    "shufflenet": (models.shufflenet_v2_x0_25, [[1, 3, 32, 32], [2, 3, 32, 32]]),
}


@pytest.mark.parametrize("function", [*FUNCTIONS, pooling])
def test_functions(function, tmp_path):
    check(tmp_path, function, IMAGES if function is pooling else ROWS)


@pytest.mark.parametrize("name", LAYERS)
def test_layers(name, tmp_path):
    paddle.seed(0)
    build, shapes = LAYERS[name]
    model = build()
    model.eval()
    check(tmp_path, model, shapes)


def test_random_draws_keep_their_distribution(tmp_path):
    def draws(x):
        kept = F.dropout(paddle.ones_like(x), 0.25)
        return paddle.uniform(x.shape, min=2, max=4), paddle.randn(x.shape) * 2, kept

    paddle.seed(0)
    loaded = paddle.jit.load(convert(tmp_path, draws, ROWS))
    uniform, normal, kept = (y.numpy() for y in loaded(paddle.zeros([5000, 4])))
    found = [uniform.min(), uniform.max(), normal.std(), kept.mean(), (kept == 0).mean()]
    assert_allclose(found, [2, 4, 2, 1, 0.25], atol=0.05)


def test_checks_are_kept(tmp_path):
    def root(x):
        paddle._C.require(x.min() >= 0, "needs no negative number")
        return x.sqrt()

    loaded = paddle.jit.load(convert(tmp_path, root, ROWS))
    assert_allclose(loaded(paddle.full([2, 4], 4.0)).numpy(), 2)
    with pytest.raises(ValueError):
        loaded(paddle.full([2, 4], -4.0))


def test_a_block_is_paddlepaddles_usual_operators(tmp_path):
    block = nn.Sequential(nn.Conv2D(3, 4, 3, bias_attr=False), nn.BatchNorm2D(4), nn.ReLU6())
    document = json.loads(convert(tmp_path, block, IMAGES).read_text())
    operators = document["program"]["regions"][0]["blocks"][0]["ops"]
    computing = ["1.data", "1.conv2d", "1.batch_norm", "1.relu6", "1.fetch"]
    assert [operator["#"] for operator in operators] == ["p"] * 5 + computing
    assert {operator["A"][3] for operator in operators[:5]} == {p.name for p in block.parameters()}


def test_all_that_cannot_be_written_is_listed_at_once(tmp_path):
    class Awkward(nn.Layer):
        def __init__(self):
            super().__init__()
            self.register_buffer("calls", paddle.zeros([1]))

        def forward(self, x):
            self.calls.add_(paddle.ones([1]))
            return paddle.linalg.svdvals(paddle.linalg.cholesky(x)), paddle.fft.fft(x).real()

    with pytest.raises(SystemExit) as error:
        convert(tmp_path, Awkward(), [[4, 4]])
    assert all(word in str(error.value) for word in ("svd", "cholesky", "fft", "in-place write"))
    assert not list(tmp_path.glob("theirs*"))
