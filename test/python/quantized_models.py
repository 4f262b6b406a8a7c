"""Quantized models whose arithmetic is exact, so that every runtime must give the same bits.

Steps are powers of two, and all other numbers have few bits.
"""

import numpy as np

import paddle
import paddle.nn.functional as F
from paddle import nn
from paddle.quantization import PTQ, QuantConfig, quanter
from paddle.quantization.observers.abs_max import AbsmaxObserverLayer


@quanter("PowerOfTwo")
class PowerOfTwoLayer(AbsmaxObserverLayer):
    """Rounds the step down, so that the largest values are clipped."""

    def __init__(self, layer, per_channel=False):
        super().__init__(layer)
        self._axis = int(isinstance(layer, nn.Linear)) if per_channel else None

    def scales(self):
        return self._max if self._max is None else 127 * 2 ** (self._max / 127).log2().floor()


def coarse(*shape, low=-2):
    return paddle.randint(16 * low, 32, shape).astype("float32") / 16


def exactly_quantized(model, x, **options):
    for layer in model.sublayers(include_self=True):
        if isinstance(layer, nn.BatchNorm1D | nn.BatchNorm2D):
            count = layer.weight.size
            layer._epsilon = 0.0
            layer.weight.set_value(np.resize(np.float32([1, -2, 0.5, 0]), count))
            layer._mean.set_value(coarse(count))
        if getattr(layer, "bias", None) is not None:
            layer.bias.set_value(coarse(layer.bias.size))
    ptq = PTQ(QuantConfig(PowerOfTwo(), PowerOfTwo(per_channel=True)))  # noqa: F821
    watched = ptq.quantize(model.eval())
    watched(x)
    return ptq.convert(watched, **options)


class Net(nn.Layer):
    def __init__(self, function, **layers):
        super().__init__()
        self.function = function
        for name, layer in layers.items():
            self.add_sublayer(name, layer)

    def forward(self, x):
        return self.function(self, x)


def conv(inputs, outputs, size=3, **options):
    return nn.Conv2D(inputs, outputs, size, **{"padding": size // 2} | options)


def unit(inputs, outputs, *after, **options):
    form = options.get("data_format", "NCHW")
    norm = nn.BatchNorm2D(outputs, data_format=form)
    return nn.Sequential(conv(inputs, outputs, **options), norm, *after)


def between(*middle, channels=8):
    """These layers, with a rectified input and a quantized reader."""
    return nn.Sequential(nn.ReLU(), *middle, conv(channels, 4, 1))


def residual(add):
    def forward(net, x):
        x = net.stem(x)
        for block, join in zip(net.blocks, net.joins, strict=True):
            x = F.relu(join(block(x), x) if add else block(x) + x)
        return x

    blocks = nn.LayerList(nn.Sequential(unit(8, 8, nn.ReLU()), unit(8, 8)) for _ in range(2))
    joins = nn.LayerList(nn.quant.add() for _ in range(2))
    stem = unit(6, 8, nn.ReLU(), nn.MaxPool2D(3, 2, 1))
    return between(Net(forward, stem=stem, blocks=blocks, joins=joins))


def branches(join):
    def forward(net, x):
        return (net.join if join else paddle.concat)([net.left(x), net.right(x)], 1)

    left, right = unit(6, 3, nn.ReLU()), unit(6, 5, nn.ReLU(), size=1)
    return between(Net(forward, left=left, right=right, join=nn.quant.concat()))


def channels_last():
    first = unit(7, 8, nn.ReLU(), data_format="NHWC")
    return nn.Sequential(nn.ReLU(), first, conv(8, 4, 1, data_format="NHWC"))


def classifier():
    head = nn.Linear(8 * 63, 16), nn.BatchNorm1D(16), nn.ReLU(), nn.Linear(16, 5)
    return nn.Sequential(nn.ReLU(), unit(6, 8, nn.ReLU()), nn.Flatten(), *head)


# Each takes [batch, 6, 9, 7].
MODELS = {
    "plain": lambda: between(unit(6, 8, nn.ReLU())),
    "signed": lambda: nn.Sequential(unit(6, 8), conv(8, 4)),
    "strided": lambda: between(unit(6, 8, nn.ReLU(), stride=2, dilation=2, padding=[2, 0, 1, 3])),
    "pointwise": lambda: between(unit(6, 35, nn.ReLU(), size=1, stride=2), channels=35),
    "grouped": lambda: between(unit(6, 8, nn.ReLU(), groups=2)),
    "depthwise": lambda: between(unit(6, 6, nn.ReLU6(), groups=6), channels=6),
    "one filter": lambda: between(conv(6, 1), nn.ReLU(), channels=1),
    "reflected": lambda: between(unit(6, 8, nn.ReLU(), padding_mode="reflect")),
    "same": lambda: between(unit(6, 8, nn.ReLU(), padding="SAME", stride=2, bias_attr=False)),
    "ceil pool": lambda: between(unit(6, 8, nn.ReLU(), nn.MaxPool2D(2, ceil_mode=True))),
    "padded pool": lambda: between(unit(6, 8, nn.MaxPool2D(3, 2, 1))),
    "adaptive pool": lambda: between(unit(6, 8, nn.ReLU(), nn.AdaptiveMaxPool2D(2))),
    "channels last": channels_last,
    "residual": lambda: residual(add=False),
    "residual layer": lambda: residual(add=True),
    "concat": lambda: branches(join=False),
    "concat layer": lambda: branches(join=True),
    "classifier": classifier,
    "tokens": lambda: nn.Sequential(nn.Linear(7, 19), nn.ReLU(), nn.Linear(19, 3)),
}
