"""Writes a model and its input for onnxruntime. Arguments: a row, its sizes and a folder."""

import json
import sys
from dataclasses import replace
from typing import Any

import numpy as np
from tools.benchmark.rows import ROWS
from tools.benchmark.sides.paddle import Side

import paddle


class Served(paddle.nn.Layer):
    def __init__(self, net: Any) -> None:
        super().__init__()
        self.net = net

    def forward(self, x: paddle.Tensor) -> paddle.Tensor:
        return self.net(x)


def main(name: str, sizes: str, folder: str) -> None:
    call: Any = Side().predictor(replace(ROWS[name], sizes=json.loads(sizes)))
    paddle.onnx.export(Served(call.func), f"{folder}/model", list(call.args))
    np.save(f"{folder}/input.npy", call.args[0].numpy())


if __name__ == "__main__":
    main(*sys.argv[1:])
