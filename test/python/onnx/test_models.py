"""Whole models, exported once with dynamic sizes and run at several."""

from collections import Counter

import pytest

import paddle
from onnx_files import export
from paddle import nn
from paddle.static import InputSpec

OPSETS = [11, 17, 28]


def check(folder, model, spec, shapes, tolerance=1e-5, **options):
    model.eval()
    file = export(folder, model, [InputSpec(spec)], **options)
    for shape in shapes:
        file.assert_matches(model, paddle.randn(shape), tolerance=tolerance)
    return Counter(file.operators)


@pytest.mark.parametrize("opset", range(11, 29))
def test_lenet(opset, tmp_path):
    model, shapes = paddle.vision.models.LeNet(), [[n, 1, 28, 28] for n in (1, 2, 5)]
    operators = check(tmp_path, model, [None, 1, 28, 28], shapes, opset_version=opset)
    assert operators == {"Conv": 2, "Relu": 2, "MaxPool": 2, "Reshape": 1, "Gemm": 3}


def test_resnet18(tmp_path):
    model = paddle.vision.models.resnet18(num_classes=10)
    model(paddle.randn([2, 3, 32, 32]))  # Moves the running statistics.
    shapes = [[1, 3, 64, 64], [3, 3, 32, 32], [2, 3, 33, 47]]
    operators = check(tmp_path, model, [None, 3, None, None], shapes, tolerance=1e-4)
    assert operators == {
        **{"Conv": 20, "BatchNormalization": 20, "Relu": 17, "Add": 8, "MaxPool": 1},
        **{"GlobalAveragePool": 1, "Squeeze": 1, "Gemm": 1},
    }


@pytest.mark.parametrize("opset", OPSETS)
def test_encoder(opset, tmp_path):
    model = nn.TransformerEncoder(nn.TransformerEncoderLayer(32, 4, 64, activation="gelu"), 2)
    shapes = [[1, 1, 32], [3, 7, 32], [2, 20, 32]]
    operators = check(tmp_path, model, [None, None, 32], shapes, opset_version=opset)
    assert operators["LayerNormalization"] == (4 if opset >= 17 else 0)
    assert operators["Gelu"] == (2 if opset >= 20 else 0)
    assert operators["Softmax"] == 2 and operators["Shape"] <= 1


class Flat(nn.Layer):
    """A recurrent layer whose results are one list."""

    def __init__(self, rnn):
        super().__init__()
        self.rnn = rnn

    def forward(self, x, lengths=None):
        y, states = self.rnn(x, sequence_length=lengths)
        return [y, *states] if isinstance(states, (tuple, list)) else [y, states]


RECURRENT = [
    ("LSTM", nn.LSTM, {}),
    ("GRU", nn.GRU, {}),
    ("RNN", nn.SimpleRNN, {}),
    ("RNN", nn.SimpleRNN, {"activation": "relu"}),
]


@pytest.mark.parametrize("opset", OPSETS)
@pytest.mark.parametrize(("operator", "kind", "options"), RECURRENT)
def test_recurrent_layers(operator, kind, options, opset, tmp_path):
    model = Flat(kind(6, 5, num_layers=2, direction="bidirect", **options))
    shapes = [[1, 1, 6], [3, 7, 6], [2, 20, 6]]
    operators = check(tmp_path, model, [None, None, 6], shapes, opset_version=opset)
    assert operators[operator] == 4 and not operators["MatMul"] and not operators["Scan"]


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-5), ("float64", 1e-12)])
@pytest.mark.parametrize(("kind", "options"), [case[1:] for case in RECURRENT])
def test_rows_of_different_lengths(kind, options, dtype, tolerance, tmp_path):
    model = Flat(kind(6, 5, direction="bidirect", **options)).to(dtype=dtype)
    file = export(tmp_path, model, [InputSpec([None, None, 6], dtype), InputSpec([None], "int64")])
    for steps, lengths in [(4, [4, 1, 2]), (7, [0, 7])]:
        x = paddle.randn([len(lengths), steps, 6], dtype)
        file.assert_matches(model, x, paddle.to_tensor(lengths), tolerance=tolerance)


class Decoder(nn.Layer):
    """Extends a prompt with its likeliest tokens, until all rows end or it is long enough."""

    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(20, 16)
        self.block = nn.TransformerEncoderLayer(16, 2, 32)
        self.head = nn.Linear(16, 20)

    def forward(self, tokens):
        ended = paddle.zeros([tokens.shape[0]], "bool")
        while tokens.shape[1] < 12 and not ended.all():
            positions = paddle.arange(tokens.shape[1]).astype("float32").sin().unsqueeze(-1)
            scores = self.head(self.block(self.embedding(tokens) + positions)[:, -1])
            token = paddle.where(ended, 0, scores.argmax(-1))
            ended = ended | (token < 3)
            tokens = paddle.concat([tokens, token.unsqueeze(1)], 1)
        return tokens


@pytest.mark.parametrize("opset", OPSETS)
def test_greedy_decoding(opset, tmp_path):
    model = Decoder()
    model.eval()
    file = export(tmp_path, model, [InputSpec([None, None], "int64")], opset_version=opset)
    assert file.operators.count("Loop") == 1
    for shape in ([1, 1], [3, 4], [2, 11], [2, 15]):
        file.assert_matches(model, paddle.randint(0, 20, shape))


def test_float16_model_stays_in_float16(tmp_path):
    model = nn.Sequential(
        *(nn.Conv2D(3, 4, 3), nn.BatchNorm2D(4), nn.ReLU(), nn.AvgPool2D(2)),
        *(nn.Flatten(), nn.Linear(36, 8), nn.LayerNorm(8), nn.Softmax()),
    ).to(dtype="float16")
    model.eval()
    file = export(tmp_path, model, [InputSpec([None, 3, 8, 8], "float16")])
    assert "Cast" not in file.operators
    file.assert_matches(model, paddle.randn([2, 3, 8, 8]).astype("float16"), tolerance=1e-2)
