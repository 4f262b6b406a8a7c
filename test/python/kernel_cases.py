"""Calls at the sizes where a GPU kernel changes its plan: packs and tails, warps and blocks, one
level and several. The op records are too small to reach those.

Run as a program, this compiles the kernels for the given architectures, and needs no GPU.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

import paddle
import paddle.nn.functional as F
from paddle import nn


@dataclass
class Case:
    name: str
    function: Callable
    shapes: list
    dtypes: tuple = ("float32", "float64", "bfloat16")

    def run(self, dtype):
        """The outputs and then the gradients, on the current device."""
        rng = np.random.default_rng(0)
        paddle.seed(0)
        scale = 20 if "int" in dtype else 1
        draw = lambda shape: paddle.to_tensor(scale * rng.standard_normal(shape))  # noqa: E731
        inputs = [draw(shape).astype(dtype) for shape in self.shapes]
        for x in inputs:
            x.stop_gradient = "int" in dtype
        outputs = self.function(*inputs) if inputs else self.function(dtype)
        outputs = list(outputs) if isinstance(outputs, (list, tuple)) else [outputs]
        tracked = [y for y in outputs if not y.stop_gradient]
        if not tracked:
            return outputs
        seeds = [draw(y.shape).astype(y.dtype) for y in tracked]
        return outputs + paddle.grad(tracked, inputs, seeds)


WIDE = ("float32", "float64")
NUMBERS = ("float32", "float16", "float64", "int32", "int64")
CASES = []


def case(name, function, *shapes, **options):
    CASES.append(Case(name, function, list(shapes), **options))


def integers(low, high, *shape):
    return paddle.to_tensor(np.random.default_rng(1).integers(low, high, shape))


def channels_last(x):
    return F.max_pool2d(x, 1)


def batch_norm(x, weight, bias):
    mean, variance = (paddle.ones(weight.shape, weight.dtype) for _ in range(2))
    return F.batch_norm(x + 100, mean, variance, weight, bias, training=True), mean, variance


def assigned(x, values):
    y = x.clone()
    y[integers(0, 50, 3000)] = values
    return y


def recurrent(layer):
    def function(x):
        network = layer(24, 40, direction="bidirect").to(dtype=x.dtype)
        for weight in network.parameters():  # float32 draws may differ in their last bit
            weight.set_value(paddle.uniform(weight.shape, x.dtype, -0.15, 0.15))
        return network(x)[0]

    return function


def trained(optimizer, **options):
    """More parameters than one launch takes, of which some span several blocks and one none."""

    def function(dtype):
        shapes = [[1 + 97 * i] for i in range(50)] + [[0], [3, 5]]
        params = [paddle.create_parameter(shape, dtype) for shape in shapes]
        clip = nn.ClipGradByGlobalNorm(50)
        trainer = optimizer(0.01, parameters=params, weight_decay=0.1, grad_clip=clip, **options)
        for _ in range(3):
            paddle.concat([(p * p + p).flatten() for p in params]).sum().backward()
            trainer.step()
            trainer.clear_grad()
        return [p.detach() for p in params]

    return function


case("packs and tail", lambda x, y: x * y + 2, [100_003], [100_003], dtypes=NUMBERS)
case("unaligned", lambda x, y: x[1:] * y[:-1], [4097], [4097], dtypes=NUMBERS)
case("ragged rows", lambda x, y: x[:, :1001] * y, [33, 1008], [33, 1])
case("broadcast", lambda x, y: F.gelu(x + y), [5, 1, 7, 64], [3, 1, 64])
case("transpose", lambda x: x.transpose([0, 2, 1]).clone(), [3, 70, 45], dtypes=NUMBERS)
case("reversed", lambda x: x[::-1, ::-3] * 2, [70, 450])
case("joined", lambda x, y: paddle.concat([channels_last(x), y], 1), [2, 24, 9, 9], [2, 5, 9, 9])
case("complex", lambda x, y: paddle.complex(x, y).exp().imag(), [999], [999], dtypes=WIDE)
case("division", lambda x: x // 7 + x % -3, [5001], dtypes=("int32", "int64"))

for shape, axis in [
    ([3_000_001], None), ([70, 4096], 1), ([5, 70_000], 1), ([40_000, 3], 1), ([40_000, 3], 0),
    ([3000, 256], 0), ([7, 300, 20], 1), ([9, 10, 11, 12], [0, 2]),
]:  # fmt: skip
    case(f"sum {shape} {axis}", lambda x, a=axis: x.sum(a), shape, dtypes=("float32", "int32"))
    case(f"amax {shape} {axis}", lambda x, a=axis: x.amax(a), shape, dtypes=("float16", "int64"))
case("mean of images", lambda x: channels_last(x).mean([2, 3]), [6, 32, 20, 20])
case("prod", lambda x: (1 + x / 1000).prod(0), [500, 9], dtypes=WIDE)
for shape in [1_100_000], [37, 2500], [900, 33]:
    case(f"cumsum {shape}", lambda x: x.cumsum(-1), shape, dtypes=("float32", "int64"))
    case(f"argsort {shape}", lambda x: x.argsort(-1, stable=True), shape, dtypes=NUMBERS)
    case(f"argmax {shape}", lambda x: x.argmax(-1), shape, dtypes=NUMBERS)
case("topk", lambda x: x.topk(5), [64, 1000], dtypes=NUMBERS)
case("nonzero", lambda x: (x > 1).nonzero(), [30, 41, 52], dtypes=("float32",))

case("embedding", lambda w: F.embedding(integers(0, 500, 32, 77), w), [500, 96])
case("two indices", lambda x: x[:, integers(-9, 9, 40, 1), integers(0, 7, 30)], [3, 9, 7, 5])
case("repeated assignment", assigned, [50, 6], [3000, 6])

case("linear", F.linear, [4, 50, 96], [96, 72], [72])
case("odd linear", lambda x, w, b: F.linear(x[:, 1:], w, b[1:]), [33, 18], [17, 9], [10])
case("batched", lambda x, y: x @ y.mT, [2, 1, 40, 24], [3, 56, 24], dtypes=NUMBERS)
case("attention", F.scaled_dot_product_attention, *[[2, 48, 4, 32]] * 3)

for name, options, weight in [
    ("plain", {"padding": 1}, [32, 16, 3, 3]),
    ("uneven", {"padding": [0, 1, 2, 0], "stride": 2}, [32, 16, 3, 3]),
    ("grouped", {"groups": 4, "dilation": 2}, [32, 4, 3, 3]),
    ("depthwise", {"groups": 16}, [32, 1, 5, 5]),
]:
    case(f"conv {name}", lambda *a, o=options: F.conv2d(*a, **o), [4, 16, 19, 18], weight, [32])
case("conv1d", F.conv1d, [4, 3, 100], [8, 3, 5])
case("conv3d", F.conv3d, [2, 4, 8, 9, 10], [8, 4, 2, 3, 3])
case("deconv", lambda x, w: F.conv2d_transpose(x, w, stride=2), [4, 16, 9, 9], [16, 8, 3, 3])
for channels in 3, 32:
    images = [4, channels, 23, 21]
    case(f"max pool {channels}", lambda x: F.max_pool2d(x, 3, 2, 1, ceil_mode=True), images)
    case(f"avg pool {channels}", lambda x: F.avg_pool2d(x, 3, 2, 1), images)
    case(f"adaptive {channels}", lambda x: F.adaptive_avg_pool2d(x, [5, 30]), images)
    features = [channels]
    case(f"batch norm {channels}", batch_norm, [40, *images[1:]], features, features, dtypes=WIDE)

for rows, length in [1000, 10], [300, 768], [9, 50_257]:
    table = [rows, length]
    labels = lambda n=length, rows=rows: integers(-1, n, rows)  # noqa: E731
    case(f"softmax {length}", lambda x: (F.softmax(x), F.log_softmax(x)), table)
    case(f"loss {length}", lambda x, y=labels: F.cross_entropy(x, y(), ignore_index=-1), table)
    case(
        f"layer norm {length}",
        lambda x, w, b: F.layer_norm(x, w.shape, w, b),
        table,
        [length],
        [length],
    )

case("lstm", recurrent(nn.LSTM), [8, 12, 24], dtypes=WIDE)
case("gru", recurrent(nn.GRU), [8, 12, 24], dtypes=WIDE)

case("uniform", lambda dtype: paddle.uniform([10_001], dtype, -2, 3))
case("normal", lambda dtype: paddle.randn([10_001], dtype))
case("randint", lambda dtype: paddle.randint(-5, 10**9, [10_001], dtype), dtypes=("int32", "int64"))
case("dropout", lambda x: F.dropout(x, 0.3), [10_001])
case("arange", lambda dtype: paddle.arange(2000, dtype=dtype), dtypes=NUMBERS)

case("sgd", trained(paddle.optimizer.SGD), dtypes=WIDE)
case("nesterov", trained(paddle.optimizer.Momentum, use_nesterov=True), dtypes=WIDE)
case("adam", trained(paddle.optimizer.Adam), dtypes=WIDE)
case("amsgrad", trained(paddle.optimizer.AdamW, amsgrad=True), dtypes=WIDE)


if __name__ == "__main__":
    paddle._C.gpu_compile_only([int(architecture) for architecture in sys.argv[1:]])
    for each in CASES:
        assert all(result.is_cuda for result in each.run(each.dtypes[0])), each.name
