"""MobileNetV3 (Howard et al., 2019)."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from paddle import nn
from paddle._C import Tensor
from paddle.vision.models._blocks import Chain, Classifier, ConvNormActivation, LayerType, divisible
from paddle.vision.models._pretrained import with_weights

# The kernel size, expanded channels, output channels, use of squeeze-excitation, activation and
# stride of a block: tables 1 and 2 of the paper.
Block = tuple[int, int, int, bool, LayerType, int]
_SMALL: list[Block] = [
    (3, 16, 16, True, nn.ReLU, 2),
    (3, 72, 24, False, nn.ReLU, 2),
    (3, 88, 24, False, nn.ReLU, 1),
    (5, 96, 40, True, nn.Hardswish, 2),
    *[(5, 240, 40, True, nn.Hardswish, 1)] * 2,
    (5, 120, 48, True, nn.Hardswish, 1),
    (5, 144, 48, True, nn.Hardswish, 1),
    (5, 288, 96, True, nn.Hardswish, 2),
    *[(5, 576, 96, True, nn.Hardswish, 1)] * 2,
]
_LARGE: list[Block] = [
    (3, 16, 16, False, nn.ReLU, 1),
    (3, 64, 24, False, nn.ReLU, 2),
    (3, 72, 24, False, nn.ReLU, 1),
    (5, 72, 40, True, nn.ReLU, 2),
    *[(5, 120, 40, True, nn.ReLU, 1)] * 2,
    (3, 240, 80, False, nn.Hardswish, 2),
    (3, 200, 80, False, nn.Hardswish, 1),
    *[(3, 184, 80, False, nn.Hardswish, 1)] * 2,
    (3, 480, 112, True, nn.Hardswish, 1),
    (3, 672, 112, True, nn.Hardswish, 1),
    (5, 672, 160, True, nn.Hardswish, 2),
    *[(5, 960, 160, True, nn.Hardswish, 1)] * 2,
]
_norm = functools.partial(nn.BatchNorm2D, epsilon=0.001, momentum=0.99)
_unit = functools.partial(ConvNormActivation, norm_layer=_norm)


class SqueezeExcitation(nn.Layer):
    """Weighs each channel by a function of the means of all channels."""

    def __init__(
        self,
        input_channels: int,
        squeeze_channels: int,
        activation: LayerType = nn.ReLU,
        scale_activation: LayerType = nn.Sigmoid,
    ) -> None:
        super().__init__()
        self.avgpool = nn.AdaptiveAvgPool2D(1)
        self.fc1 = nn.Conv2D(input_channels, squeeze_channels, 1)
        self.fc2 = nn.Conv2D(squeeze_channels, input_channels, 1)
        self.activation, self.scale_activation = activation(), scale_activation()

    def forward(self, x: Tensor) -> Tensor:
        return x * self.scale_activation(self.fc2(self.activation(self.fc1(self.avgpool(x)))))


class InvertedResidual(Chain):
    def __init__(self, inputs: int, block: Block) -> None:
        super().__init__()
        size, hidden, outputs, excites, activation, stride = block
        self.use_res_connect = stride == 1 and inputs == outputs
        if hidden != inputs:
            self.expand_conv = _unit(inputs, hidden, 1, activation_layer=activation)
        self.bottleneck_conv = _unit(
            hidden, hidden, size, stride, groups=hidden, activation_layer=activation
        )
        if excites:
            self.mid_se = SqueezeExcitation(hidden, divisible(hidden // 4), nn.ReLU, nn.Hardsigmoid)
        self.linear_conv = _unit(hidden, outputs, 1, activation_layer=None)

    def forward(self, x: Tensor) -> Tensor:
        out = Chain.forward(self, x)
        return x + out if self.use_res_connect else out


class MobileNetV3(Classifier):
    def __init__(
        self,
        blocks: Sequence[Block],
        head_width: int,
        scale: float,
        num_classes: int,
        with_pool: bool,
    ) -> None:
        super().__init__(num_classes, with_pool)
        self.scale, self.last_channel = scale, divisible(head_width * scale)
        channels = divisible(16 * scale)
        self.conv = _unit(3, channels, 3, 2, activation_layer=nn.Hardswish)
        self.blocks = nn.Sequential()
        for block in blocks:
            hidden, outputs = divisible(block[1] * scale), divisible(block[2] * scale)
            self.blocks.append(InvertedResidual(channels, (block[0], hidden, outputs, *block[3:])))
            channels = outputs
        self.lastconv_out_channels = features = 6 * channels
        self.lastconv = _unit(channels, features, 1, activation_layer=nn.Hardswish)
        if with_pool:
            self.avgpool = nn.AdaptiveAvgPool2D(1)
        if num_classes > 0:
            self.classifier = nn.Sequential(
                nn.Linear(features, self.last_channel),
                nn.Hardswish(),
                nn.Dropout(0.2),
                nn.Linear(self.last_channel, num_classes),
            )

    def forward(self, x: Tensor) -> Tensor:
        x = self.lastconv(self.blocks(self.conv(x)))
        if self.with_pool:
            x = self.avgpool(x)
        return self.classifier(x.flatten(1)) if self.num_classes > 0 else x


class MobileNetV3Small(MobileNetV3):
    """The 11-block MobileNetV3, whose widths are multiplied by `scale`."""

    def __init__(self, scale: float = 1.0, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__(_SMALL, 1024, scale, num_classes, with_pool)


class MobileNetV3Large(MobileNetV3):
    """The 15-block MobileNetV3, whose widths are multiplied by `scale`."""

    def __init__(self, scale: float = 1.0, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__(_LARGE, 1280, scale, num_classes, with_pool)


def mobilenet_v3_small(
    pretrained: bool = False, scale: float = 1.0, **kwargs: Any
) -> MobileNetV3Small:
    """MobileNetV3-Small. There are published weights for a `scale` of 1."""
    return with_weights(
        MobileNetV3Small(scale, **kwargs), f"mobilenet_v3_small_x{float(scale)}", pretrained
    )


def mobilenet_v3_large(
    pretrained: bool = False, scale: float = 1.0, **kwargs: Any
) -> MobileNetV3Large:
    """MobileNetV3-Large. There are published weights for a `scale` of 1."""
    return with_weights(
        MobileNetV3Large(scale, **kwargs), f"mobilenet_v3_large_x{float(scale)}", pretrained
    )
