"""PyTorch in eager mode: channels-last, in-place ReLU, fused Adam and `inference_mode`."""

import operator
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from tools.benchmark.kit import DROPOUT, LEARNING_RATE, Kit, Layer, Step, Task, Tensor
from tools.benchmark.rows import InferenceRow
from torch import nn

OPS: dict[str, Callable[..., Tensor]] = {
    "add": operator.add,
    "exp": torch.exp,
    "gelu": F.gelu,
    "softmax": lambda x: torch.softmax(x, -1),
    "layer_norm": lambda x, weight, bias: F.layer_norm(x, weight.shape, weight, bias),
    "transpose": lambda x: x.T.contiguous(),
    "randn": torch.randn_like,
    "dropout": lambda x: F.dropout(x, DROPOUT),
    "matmul": operator.matmul,
}


class Side(Kit):
    version = torch.__version__

    def __init__(self, dtype: str = "float32") -> None:
        super().__init__(dtype)
        self.model = nn.ParameterList()
        self.inference = torch.inference_mode
        self.relu, self.silu, self.tanh, self.rsqrt = torch.relu_, F.silu, torch.tanh, torch.rsqrt
        self.hardswish, self.hardsigmoid = F.hardswish, F.hardsigmoid
        self.softmax, self.cross_entropy = torch.softmax, F.cross_entropy
        self.permute, self.concat = torch.permute, torch.cat
        self.max_pool, self.global_pool = nn.MaxPool2d, nn.AdaptiveAvgPool2d(1)
        self.flatten = nn.Flatten()

    def tensor(self, array: np.ndarray, with_grad: bool = False) -> Tensor:
        return torch.tensor(array, requires_grad=with_grad)

    def images(self, array: np.ndarray) -> Tensor:
        return self.tensor(array).to(memory_format=torch.channels_last)

    def sample(self, x: Tensor, stride: int) -> np.ndarray:
        return super().sample(x.detach().numpy(), stride)

    def op(self, name: str, operands: list[Tensor]) -> Callable[[], Tensor]:
        if name != "linear":
            return partial(OPS[name], *operands)
        x, weight, bias = operands
        layer = nn.Linear(*weight.shape)
        layer.load_state_dict({"weight": weight.T, "bias": bias})
        return partial(layer, x)

    def trainer(self, task: Task) -> Step:
        optimizer = torch.optim.Adam(self.model.parameters(), LEARNING_RATE, fused=True)
        batch = task.batch()

        def step() -> tuple[Tensor, Tensor]:
            loss, output = task.forward(*batch)
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
            return loss, output

        return step

    def predictor(self, row: InferenceRow) -> Callable[[], Tensor]:
        task = row.model(self, **row.sizes)
        self.model.eval()
        return partial(task.net, task.batch()[0])

    def set_dropout(self, enabled: bool) -> None:
        for layer in self.model:
            if isinstance(layer, nn.Dropout | nn.TransformerEncoderLayer):
                layer.train(enabled)

    def pullback(self, function: Layer, x: Tensor) -> Layer:
        y = function(x.requires_grad_())
        return lambda seed: torch.autograd.grad(y, x, seed, create_graph=True)[0]

    def keep(self, layer: Any, drawn: Iterable[Tensor | None] = ()) -> Any:
        """Adds `layer` to the model. `drawn` are views of its weights in Paddle's layout."""
        for view in drawn:
            if view is not None:
                view.detach().copy_(torch.from_numpy(self.weight(view.shape)))
        self.model.append(layer)
        return layer

    def linear(self, inputs: int, outputs: int, bias: bool = True) -> Layer:
        layer = nn.Linear(inputs, outputs, bias)
        return self.keep(layer, [layer.weight.T, layer.bias])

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
        layer = nn.Conv2d(inputs, outputs, kernel, stride, padding, groups=groups, bias=bias)
        return self.keep(layer.to(memory_format=torch.channels_last), layer.parameters())

    def batch_norm(self, channels: int) -> Layer:
        return self.keep(nn.BatchNorm2d(channels))

    def gain(self, width: int) -> Layer:
        weight = self.keep(nn.Parameter(torch.ones(width)))
        return lambda x: x * weight

    def dropout(self, rate: float) -> Layer:
        return self.keep(nn.Dropout(rate))

    def embedding(self, count: int, width: int) -> Layer:
        layer = nn.Embedding(count, width)
        return self.keep(layer, layer.parameters())

    def encoder_layer(self, width: int, heads: int, hidden: int, dropout: float) -> Layer:
        layer = nn.TransformerEncoderLayer(width, heads, hidden, dropout, batch_first=True)
        attention = layer.self_attn
        pairs = [
            *zip(attention.in_proj_weight.chunk(3), attention.in_proj_bias.chunk(3), strict=True),
            *(part.parameters() for part in (attention.out_proj, layer.linear1, layer.linear2)),
        ]
        return self.keep(layer, [view for weight, bias in pairs for view in (weight.T, bias)])

    def lstm(self, inputs: int, hidden: int, depth: int) -> Layer:
        layer = nn.LSTM(inputs, hidden, depth, batch_first=True)
        self.keep(layer, layer.parameters())
        return lambda x: layer(x)[0]
