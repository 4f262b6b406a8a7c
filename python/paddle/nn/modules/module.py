"""`Layer`, as `Module`."""

from paddle.nn.layer.layers import Layer

Module = Layer
