"""Parts that several families of models use."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from paddle import nn
from paddle._C import Tensor
from paddle.framework.param_attr import ParamAttr

LayerType = Callable[..., nn.Layer]


class ConvNormActivation(nn.Sequential):
    """A convolution, then an optional norm and activation. The default padding keeps the size."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Any = 3,
        stride: Any = 1,
        padding: Any = None,
        groups: int = 1,
        norm_layer: LayerType | None = nn.BatchNorm2D,
        activation_layer: LayerType | None = nn.ReLU,
        dilation: int = 1,
        bias: Any = None,
    ) -> None:
        if padding is None and isinstance(kernel_size, int):
            padding = (kernel_size - 1) // 2 * dilation
        elif padding is None:
            padding = tuple((size - 1) // 2 * dilation for size in kernel_size)
        bias_attr = norm_layer is None if bias is None else bias
        window = (kernel_size, stride, padding, dilation, groups)
        layers: list[nn.Layer] = [
            nn.Conv2D(in_channels, out_channels, *window, bias_attr=bias_attr)
        ]
        if norm_layer is not None:
            layers.append(norm_layer(out_channels))
        if activation_layer is not None:
            layers.append(activation_layer())
        super().__init__(*layers)


class Chain(nn.Layer):
    """Applies its sublayers in the order in which they were added."""

    def forward(self, x: Tensor) -> Tensor:
        for layer in self.children():
            x = layer(x)
        return x


class Classifier(nn.Layer):
    """An image model. `with_pool=False` drops its last pool, and `num_classes=0` its head."""

    def __init__(self, num_classes: int, with_pool: bool) -> None:
        super().__init__()
        self.num_classes, self.with_pool = num_classes, with_pool


def divisible(channels: float, divisor: int = 8) -> int:
    """The nearest multiple of `divisor` that loses less than a tenth of `channels`."""
    rounded = max(divisor, int(channels + divisor / 2) // divisor * divisor)
    return rounded + divisor if rounded < 0.9 * channels else rounded


def uniform(fan_in: float) -> ParamAttr:
    """Weights drawn evenly from within `fan_in ** -0.5` of zero."""
    return ParamAttr(initializer=nn.initializer.Uniform(-(fan_in**-0.5), fan_in**-0.5))


def classic_dropout(p: float) -> nn.Dropout:
    """Dropout as first described, which scales at test time."""
    return nn.Dropout(p, mode="downscale_in_infer")
