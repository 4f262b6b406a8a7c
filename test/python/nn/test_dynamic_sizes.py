"""One program, captured with unknown sizes, must give eager's values and gradients at any size.

There is no second capture to fall back on, so a hidden assumption about a size fails here.
"""

import numpy as np
import pytest

import paddle
import paddle.nn.functional as F
from paddle import _C, nn

# A letter in a shape is unknown to the program, and takes each of these values in turn.
SIZES = [
    {"n": 2, "h": 6, "w": 9, "t": 5, "s": 3},
    {"n": 1, "h": 7, "w": 4, "t": 1, "s": 2},
    {"n": 3, "h": 12, "w": 12, "t": 8, "s": 8},
]
IMAGE, SEQUENCE = ["n", 4, "h", "w"], ["n", "t", 4]


def check(function, *shapes, sizes=SIZES):
    unknown = {letter: _C.Dim() for letter in sizes[0]}
    with _C.Capture() as capture:
        inputs = [
            capture.input([unknown.get(size, size) for size in shape], "float32", "cpu", False)
            for shape in shapes
        ]
        outputs = leaves(function(*inputs))
    program, externals = capture.finish(outputs)
    rng = np.random.default_rng(0)
    for values in sizes:
        arrays = [rng.normal(size=[values.get(size, size) for size in shape]) for shape in shapes]
        inputs = [paddle.to_tensor(array, "float32", stop_gradient=False) for array in arrays]
        results = program([*inputs, *externals]), leaves(function(*inputs))
        for got, wanted in zip(*(with_gradients(r, inputs) for r in results), strict=True):
            assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype)
            np.testing.assert_allclose(got.numpy(), wanted.numpy(), rtol=2e-4, atol=2e-4)


def leaves(tree):
    return [tree] if isinstance(tree, paddle.Tensor) else [x for part in tree for x in leaves(part)]


def with_gradients(outputs, inputs):
    losses = [y.sin().sum() for y in outputs if not y.stop_gradient]
    found = paddle.grad(sum(losses), inputs, allow_unused=True) if losses else [None] * len(inputs)
    return outputs + [x * 0 if g is None else g for g, x in zip(found, inputs, strict=True)]


def lengths_of(x):
    """From 1 to the length of the sequences."""
    return (x[:, :, 0] > 0).astype("int32").sum(1).clip(1).astype("int32")


IMAGE_LAYERS = {
    "conv same": lambda: nn.Conv2D(4, 3, [3, 4], [2, 3], "SAME"),
    "conv same stride 1": lambda: nn.Conv2D(4, 3, 2, 1, "SAME"),
    "conv reflect": lambda: nn.Conv2D(4, 3, 3, 2, 1, padding_mode="reflect"),
    "conv transpose same": lambda: nn.Conv2DTranspose(4, 3, 4, 2, "SAME"),
    "conv transpose same odd": lambda: nn.Conv2DTranspose(4, 3, 3, 2, "SAME"),
    "max pool same": lambda: nn.MaxPool2D(3, 2, "SAME", return_mask=True),
    "avg pool same": lambda: nn.AvgPool2D(3, 2, "SAME"),
    "avg pool same inclusive": lambda: nn.AvgPool2D(3, 2, "SAME", exclusive=False),
    "adaptive pool": lambda: nn.AdaptiveAvgPool2D([None, 3]),
    "adaptive max pool": lambda: nn.AdaptiveMaxPool2D([None, 3], return_mask=True),
    "fractional pool": lambda: nn.FractionalMaxPool2D(3, random_u=0.3, return_mask=True),
    "batch norm": lambda: nn.BatchNorm2D(4),
    "group norm": lambda: nn.GroupNorm(2, 4),
    "instance norm": lambda: nn.InstanceNorm2D(4),
    "response norm": lambda: nn.LocalResponseNorm(3),
    "circular pad": lambda: nn.CircularPad2D([1, 2, 0, 5]),
    "nearest": lambda: nn.Upsample(scale_factor=2),
    "bilinear": lambda: nn.Upsample(scale_factor=0.7, mode="bilinear"),
    "barely scaled": lambda: nn.Upsample(scale_factor=1.1, mode="bilinear"),
    "bicubic": lambda: nn.Upsample([7, 4], mode="bicubic", align_corners=True),
    "pixel shuffle": lambda: nn.PixelShuffle(2),
    "unfold": lambda: nn.Unfold(3, paddings=1, strides=2),
    "weight norm": lambda: nn.utils.weight_norm(nn.Conv2D(4, 3, 1)),
    "spectral norm": lambda: nn.utils.spectral_norm(nn.Conv2D(4, 3, 1), n_power_iterations=200),
}


@pytest.mark.parametrize("name", IMAGE_LAYERS)
def test_image_layers(name):
    check(IMAGE_LAYERS[name](), IMAGE)


def pad_to_windows(x, mode):
    return F.pad(x, [0, -x.shape[3] % 3, 0, -x.shape[2] % 3], mode)


IMAGE_FUNCTIONS = {
    "global max": lambda x: F.max_pool2d(x, x.shape[2:]),
    "global mean": lambda x: F.avg_pool2d(x, x.shape[2:]),
    "pool to a shape": lambda x: F.adaptive_max_pool2d(x, x[..., ::2, ::3].shape[2:], True),
    "constant pad": lambda x: pad_to_windows(x, "constant"),
    "reflect pad": lambda x: pad_to_windows(x, "reflect"),
    "resize back": lambda x: x + F.interpolate(x[..., ::2, ::3], x.shape[2:], mode="bilinear"),
    "resize by tensor": lambda x: F.interpolate(x, paddle.shape(x)[2:] + 1),
    "antialias": lambda x: F.interpolate(x, [3, 5], mode="bicubic", antialias=True),
    "area": lambda x: F.interpolate(x, scale_factor=0.5, mode="area"),
    "transpose back": lambda x: F.conv2d_transpose(
        x[..., ::2, ::2], paddle.ones([4, 1, 3, 3]), None, 2, 1, output_size=x.shape[2:]
    ),
    "unpool": lambda x: F.max_unpool2d(
        *F.max_pool2d(x, 2, return_mask=True), 2, output_size=x.shape
    ),
    "fold": lambda x: F.fold(F.unfold(x, 2), x.shape[2:], 2),
    "warp": lambda x: F.grid_sample(x, F.affine_grid(x[:, 0, :2, :3], x.shape)),
    "segmentation loss": lambda x: F.cross_entropy(x, x.argmin(1), paddle.ones([4]), 2, axis=1),
}


@pytest.mark.parametrize("name", IMAGE_FUNCTIONS)
def test_sizes_as_arguments(name):
    check(IMAGE_FUNCTIONS[name], IMAGE)


class Accumulator(nn.RNNCellBase):
    state_shape = (4,)

    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(4, 4)

    def forward(self, x, state):
        state = (self.linear(state) + x).tanh()
        return (state * 2, x.sum(1)), state


RECURRENT = {
    "lstm": lambda: nn.LSTM(4, 3, 2, "bidirect"),
    "gru": lambda: nn.GRU(4, 3),
    "projected": lambda: nn.LSTM(4, 3, direction="bidirect", proj_size=2),
    "custom cell": lambda: nn.RNN(Accumulator(), is_reverse=True),
    "two cells": lambda: nn.BiRNN(nn.GRUCell(4, 2), nn.LSTMCell(4, 3)),
}


@pytest.mark.parametrize("name", RECURRENT)
def test_recurrent_layers(name):
    layer = RECURRENT[name]()
    check(layer, SEQUENCE)
    check(lambda x: layer(x, None, lengths_of(x)), SEQUENCE)


def test_transformer_with_masks():
    model = nn.Transformer(4, 2, 1, 1, 8, dropout=0.0)

    def translate(source, target):
        visible = F.sequence_mask(lengths_of(source), source.shape[1], "bool")[:, None, None]
        causal = model.generate_square_subsequent_mask(target.shape[1])
        return model(source, target, visible, causal, visible)

    check(translate, SEQUENCE, ["n", "s", 4])


def test_causal_attention():
    shapes = ["n", "t", 4, 3], ["n", "s", 2, 3]
    check(lambda q, k: F.scaled_dot_product_attention(q, k, k, is_causal=True), *shapes)
    check(lambda q, k: F.flash_attention.flash_attention(q, k, k, causal=True)[0], *shapes)


def test_sizes_that_depend_on_values():
    check(lambda x: [F.sequence_mask(lengths_of(x)), F.one_hot(lengths_of(x))], SEQUENCE)


def test_alignment_losses():
    def ctc(x, y):
        return F.ctc_loss(
            x.transpose([1, 0, 2]), y[..., 1:].argmax(2) + 1, lengths_of(x), lengths_of(y)
        )

    def rnnt(x):
        labels = x[:, 0, 1:].argmax(2)
        return F.rnnt_loss(x, labels, lengths_of(x[:, :, 0]), lengths_of(x[:, 0]) - 1)

    check(ctc, SEQUENCE, ["n", "s", 4])
    check(rnnt, ["n", "t", "s", 4])


def test_beam_search():
    decoder = nn.BeamSearchDecoder(nn.GRUCell(4, 4), 0, 1, 2, nn.Embedding(5, 4), nn.Linear(4, 5))
    check(lambda x: nn.dynamic_decode(decoder, x, 4, return_length=True), ["n", 4])


def test_labels_are_checked_when_the_program_runs():
    with _C.Capture() as capture:
        hot = F.one_hot(capture.input([None], "int64", "cpu", True), 3)
    program, _ = capture.finish([hot])
    assert program([paddle.to_tensor([2])])[0].tolist() == [[0, 0, 1]]
    with pytest.raises(ValueError, match=r"one_hot.*\[0, 3\)"):
        program([paddle.to_tensor([0, 3])])
