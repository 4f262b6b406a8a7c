"""onnxruntime on all cores: a graph of one node for an op, and our own export for a model."""

import json
import os
import subprocess
import tempfile
from collections.abc import Callable
from typing import Any

import numpy as np
import onnxruntime
from onnx import helper, numpy_helper
from tools.benchmark.kit import DROPOUT, Kit
from tools.benchmark.rows import InferenceRow

OPSET = 20
OPS = {
    "add": "Add",
    "linear": "Gemm",
    "exp": "Exp",
    "gelu": "Gelu",
    "softmax": "Softmax",
    "layer_norm": "LayerNormalization",
    "transpose": "Transpose",
    "randn": "RandomNormalLike",
    "dropout": "Dropout",
    "matmul": "MatMul",
}


class Side(Kit):
    version = onnxruntime.__version__

    def op(self, name: str, operands: list[np.ndarray]) -> Callable[[], Any]:
        if name == "dropout":
            operands = [*operands, np.array(DROPOUT, np.float32), np.array(True)]
        names = [f"x{index}" for index in range(len(operands))]
        pairs = list(zip(names, operands, strict=True))
        # Weights and settings are constants of the graph, which lets the runtime pack them.
        fed = 2 if name in ("add", "matmul") else 1
        feeds = dict(pairs[:fed])
        element = helper.np_dtype_to_tensor_dtype(np.dtype(self.dtype))
        graph = helper.make_graph(
            [helper.make_node(OPS[name], names, ["y"])],
            name,
            [helper.make_tensor_value_info(key, element, x.shape) for key, x in feeds.items()],
            [helper.make_tensor_value_info("y", element, None)],
            [numpy_helper.from_array(x, key) for key, x in pairs[fed:]],
        )
        model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", OPSET)])
        return runner(model.SerializeToString(), list(feeds.values()))

    def predictor(self, row: InferenceRow) -> Callable[[], Any]:
        with tempfile.TemporaryDirectory() as folder:
            export = [os.environ["EXPORTER"], "-m", "tools.benchmark.export"]
            subprocess.run([*export, row.name, json.dumps(row.sizes), folder], check=True)
            return runner(f"{folder}/model.onnx", [np.load(f"{folder}/input.npy")])


def runner(model: str | bytes, inputs: list[np.ndarray]) -> Callable[[], Any]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(os.environ["OMP_NUM_THREADS"])
    session = onnxruntime.InferenceSession(model, options)
    feeds = {given.name: x for given, x in zip(session.get_inputs(), inputs, strict=True)}
    outputs = [session.get_outputs()[0].name]
    return lambda: session.run(outputs, feeds)[0]
