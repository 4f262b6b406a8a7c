"""Exports models under the reference, and runs those files under ours."""

import os
from typing import Any

import numpy as np
from tools.conformance import ocr_side, projects_side

import paddle
from paddle import nn

VOCABULARY = 1000


class Transformer(nn.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.words, self.places = nn.Embedding(VOCABULARY, 256), nn.Embedding(512, 256)
        layer = nn.TransformerEncoderLayer(256, 4, 1024, activation="gelu")
        self.encoder, self.classify = nn.TransformerEncoder(layer, 4), nn.Linear(256, 5)

    def forward(self, x: Any) -> Any:
        mask = (x == 0).astype("float32").unsqueeze([1, 2]) * -1e4
        states = self.words(x) + self.places(paddle.arange(paddle.shape(x)[1], dtype="int64"))
        states = self.encoder(states, mask)
        return states, self.classify(paddle.tanh(states[:, 0]))


class BiLSTM(nn.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.words = nn.Embedding(VOCABULARY, 128)
        self.lstm, self.tag = nn.LSTM(128, 256, 2, "bidirect"), nn.Linear(512, 10)

    def forward(self, x: Any) -> Any:
        states, (last, _) = self.lstm(self.words(x))
        return self.tag(states), last


class If(nn.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.few, self.many = nn.Linear(64, 64), nn.Linear(64, 64)

    def forward(self, x: Any) -> Any:
        if x.abs().sum() < 80:  # noqa: SIM108 (one row stays under it, and three do not)
            y = paddle.tanh(self.few(x))
        else:
            y = nn.functional.relu(self.many(x)) + x
        return y * 2


class While(nn.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.step = nn.Linear(64, 64)

    def forward(self, x: Any) -> Any:
        state, states = paddle.zeros_like(x[:, 0]), []
        for i in range(paddle.shape(x)[1]):
            state = paddle.tanh(self.step(state) + x[:, i])
            states.append(state)
        return paddle.stack(states, 1)


OTHERS = {
    "transformer": Transformer,
    "bilstm": BiLSTM,
    "if": If,
    "while": While,
    "db_detector": ocr_side.Detector,
    "svtr_recogniser": ocr_side.Recogniser,
}


def build(source: str, name: str, options: dict[str, Any]) -> Any:
    if source == "vision":
        return getattr(paddle.vision.models, name)(**options)
    return OTHERS[name]() if source == "other" else projects_side.build(source, name, options)


def sample(shape: list[int], dtype: str) -> np.ndarray:
    rng = np.random.default_rng(shape)
    if dtype == "int64":
        return rng.integers(0, VOCABULARY, shape)
    return rng.standard_normal(shape, np.float32)


def calibrate(model: Any, shape: list[int]) -> None:
    """Gives each batch norm a random scale and shift, and the statistics of one batch."""
    norms = [layer for layer in model.sublayers() if hasattr(layer, "_variance")]
    model.eval()
    if not norms:
        return
    for layer in norms:
        layer._momentum = 0.1
        layer.weight.set_value(paddle.uniform(layer.weight.shape, min=0.5, max=1.0))
        layer.bias.set_value(paddle.uniform(layer.bias.shape, min=-0.2, max=0.5))
        layer.train()
    model(paddle.randn([4, *shape[1:]]))
    model.eval()


def export(
    folder: str, source: str, name: str, options: dict[str, Any], dtype: str, shapes: list[Any]
) -> None:
    """Writes `inference.*`, whose sizes are dynamic where `shapes` differ, and `cases.npz`."""
    paddle.seed(0)
    with paddle.utils.unique_name.guard(), paddle.no_grad():
        model = build(source, name, options)
        calibrate(model, shapes[0])
        cases = {}
        for i, shape in enumerate(shapes):
            cases[f"input_{i}"] = x = sample(shape, dtype)
            outputs = projects_side.flatten(model(paddle.to_tensor(x)))
            cases |= {f"output_{i}_{j}": y.numpy() for j, y in enumerate(outputs)}
    sizes = [axis[0] if len(set(axis)) == 1 else None for axis in zip(*shapes, strict=True)]
    spec = [paddle.static.InputSpec(sizes, dtype, "x")]
    static = paddle.jit.to_static(model, spec, full_graph=True)
    paddle.jit.save(static, os.path.join(folder, "inference"))
    np.savez(os.path.join(folder, "cases.npz"), **cases)


def predicted(prefix: str, inputs: list[np.ndarray]) -> list[list[np.ndarray]]:
    program = next(filter(os.path.exists, (f"{prefix}.json", f"{prefix}.pdmodel")))
    config = paddle.inference.Config(program, f"{prefix}.pdiparams")
    predictor = paddle.inference.create_predictor(config)
    results = []
    for x in inputs:
        predictor.get_input_handle("x").copy_from_cpu(x)
        predictor.run()
        handles = map(predictor.get_output_handle, predictor.get_output_names())
        results.append([handle.copy_to_cpu() for handle in handles])
    return results


def converted(prefix: str, inputs: list[np.ndarray]) -> list[list[np.ndarray]]:
    import onnxruntime

    paddle.onnx.export(paddle.jit.load(prefix), "model")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession("model.onnx", options, ["CPUExecutionProvider"])
    return [session.run(None, {"x": x}) for x in inputs]
