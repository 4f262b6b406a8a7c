"""Paddle's API: the one script that both this project and the reference run."""

import operator
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
from tools.benchmark.kit import DROPOUT, LEARNING_RATE, Kit, Layer, Step, Task, Tensor
from tools.benchmark.rows import InferenceRow

import paddle
import paddle.nn.functional as F
from paddle import nn

OPS: dict[str, Callable[..., Tensor]] = {
    "add": operator.add,
    "exp": paddle.exp,
    "gelu": F.gelu,
    "softmax": F.softmax,
    "layer_norm": lambda x, weight, bias: F.layer_norm(x, x.shape[-1], weight=weight, bias=bias),
    "transpose": lambda x: x.transpose([1, 0]).contiguous(),
    "randn": lambda x: paddle.randn(x.shape),
    "dropout": lambda x: F.dropout(x, DROPOUT),
    "matmul": operator.matmul,
}


class Gain(nn.Layer):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight = self.create_parameter([width], default_initializer=nn.initializer.Constant(1))

    def forward(self, x: Tensor) -> Tensor:
        return x * self.weight


class Side(Kit):
    version = paddle.__version__

    def __init__(self, dtype: str = "float32") -> None:
        super().__init__(dtype)
        paddle.set_default_dtype(dtype)
        self.model = nn.LayerList()
        self.inference = paddle.no_grad
        self.relu, self.silu, self.tanh, self.rsqrt = F.relu, F.silu, paddle.tanh, paddle.rsqrt
        self.hardswish, self.hardsigmoid = F.hardswish, F.hardsigmoid
        self.softmax, self.cross_entropy = F.softmax, F.cross_entropy
        self.permute, self.concat = paddle.transpose, paddle.concat
        self.max_pool, self.global_pool = nn.MaxPool2D, nn.AdaptiveAvgPool2D(1)
        self.flatten = nn.Flatten()

    def tensor(self, array: np.ndarray, with_grad: bool = False) -> Tensor:
        return paddle.to_tensor(array, stop_gradient=not with_grad)

    images = tensor

    def sample(self, x: Tensor, stride: int) -> np.ndarray:
        return x.detach().reshape([-1])[::stride].numpy()

    def op(self, name: str, operands: list[Tensor]) -> Callable[[], Tensor]:
        if name != "linear":
            return partial(OPS[name], *operands)
        x, weight, bias = operands
        layer = nn.Linear(*weight.shape)
        layer.set_state_dict({"weight": weight, "bias": bias})
        return partial(layer, x)

    def trainer(self, task: Task) -> Step:
        optimizer = paddle.optimizer.Adam(
            LEARNING_RATE, parameters=self.model.parameters(), use_multi_tensor=True
        )
        return partial(train_step, task, optimizer, task.batch())

    def predictor(self, row: InferenceRow) -> Callable[[], Tensor]:
        task = row.model(self, **row.sizes)
        self.model.eval()
        return partial(task.net, task.batch()[0])

    def set_dropout(self, enabled: bool) -> None:
        for layer in self.model:
            if isinstance(layer, nn.Dropout | nn.TransformerEncoderLayer):
                for part in layer.sublayers(include_self=True):
                    part.training = enabled

    def pullback(self, function: Layer, x: Tensor) -> Layer:
        x.stop_gradient = False
        y = function(x)
        return lambda seed: paddle.grad(y, x, seed, create_graph=True)[0]

    def keep(self, layer: Any, drawn: Iterable[nn.Layer] | None = None) -> Any:
        """Adds `layer` to the model, with shared weights in its `drawn` parts (by default, all)."""
        for part in [layer] if drawn is None else drawn:
            for parameter in part.parameters():
                parameter.set_value(self.weight(list(parameter.shape)))
        self.model.append(layer)
        return layer

    def linear(self, inputs: int, outputs: int, bias: bool = True) -> Layer:
        return self.keep(nn.Linear(inputs, outputs, bias_attr=None if bias else False))

    def conv(
        self,
        inputs: int,
        outputs: int,
        kernel: int,
        stride: int = 1,
        padding: int = 0,
        groups: int = 1,
        bias: bool = True,
    ) -> Layer:
        make = partial(nn.Conv2D, groups=groups, bias_attr=None if bias else False)
        return self.keep(make(inputs, outputs, kernel, stride, padding))

    def batch_norm(self, channels: int) -> Layer:
        return self.keep(nn.BatchNorm2D(channels), drawn=[])

    def gain(self, width: int) -> Layer:
        return self.keep(Gain(width), drawn=[])

    def dropout(self, rate: float) -> Layer:
        return self.keep(nn.Dropout(rate))

    def embedding(self, count: int, width: int) -> Layer:
        return self.keep(nn.Embedding(count, width))

    def encoder_layer(self, width: int, heads: int, hidden: int, dropout: float) -> Layer:
        layer = nn.TransformerEncoderLayer(width, heads, hidden, dropout)
        return self.keep(layer, drawn=[layer.self_attn, layer.linear1, layer.linear2])

    def lstm(self, inputs: int, hidden: int, depth: int) -> Layer:
        layer = self.keep(nn.LSTM(inputs, hidden, depth))
        return lambda x: layer(x)[0]


class CapturedSide(Side):
    """Each whole step, and each model that is served, under `to_static`."""

    def trainer(self, task: Task) -> Step:
        eager: Any = super().trainer(task)
        _, optimizer, batch = eager.args

        @paddle.jit.to_static(full_graph=True)
        def step(*batch: Tensor) -> tuple[Tensor, Tensor]:
            return train_step(task, optimizer, batch)

        return partial(step, *batch)

    def predictor(self, row: InferenceRow) -> Callable[[], Tensor]:
        eager: Any = super().predictor(row)
        return partial(paddle.jit.to_static(eager.func, full_graph=True), *eager.args)


def train_step(task: Task, optimizer: Any, batch: tuple[Tensor, ...]) -> tuple[Tensor, Tensor]:
    loss, output = task.forward(*batch)
    loss.backward()
    optimizer.step()
    optimizer.clear_grad()
    return loss, output
