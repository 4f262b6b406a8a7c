"""GoogLeNet (Szegedy et al., 2015)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddle import _C, nn
from paddle._C import Tensor
from paddle.nn import functional as F
from paddle.vision.models._blocks import Chain, Classifier, classic_dropout, uniform
from paddle.vision.models._pretrained import with_weights

# The channels of a module's 1x1, 3x3 reduction, 3x3, 5x5 reduction, 5x5 and pool projection.
_MODULES = {
    "3a": (64, 96, 128, 16, 32, 32),
    "3b": (128, 128, 192, 32, 96, 64),
    "4a": (192, 96, 208, 16, 48, 64),
    "4b": (160, 112, 224, 24, 64, 64),
    "4c": (128, 128, 256, 24, 64, 64),
    "4d": (112, 144, 288, 32, 64, 64),
    "4e": (256, 160, 320, 32, 128, 128),
    "5a": (256, 160, 320, 32, 128, 128),
    "5b": (384, 192, 384, 48, 128, 128),
}


class ConvLayer(Chain):
    def __init__(self, inputs: int, outputs: int, size: int, stride: int = 1) -> None:
        super().__init__()
        self._conv = nn.Conv2D(inputs, outputs, size, stride, size // 2, bias_attr=False)


class Inception(nn.Layer):
    def __init__(self, inputs: int, widths: Sequence[int]) -> None:
        super().__init__()
        ones, reduced3, threes, reduced5, fives, pooled = widths
        self.out_channels = ones + threes + fives + pooled
        self._conv1 = ConvLayer(inputs, ones, 1)
        self._conv3r, self._conv3 = ConvLayer(inputs, reduced3, 1), ConvLayer(reduced3, threes, 3)
        self._conv5r, self._conv5 = ConvLayer(inputs, reduced5, 1), ConvLayer(reduced5, fives, 5)
        self._pool, self._convprj = nn.MaxPool2D(3, 1, 1), ConvLayer(inputs, pooled, 1)

    def forward(self, x: Tensor) -> Tensor:
        branches = [
            self._conv1(x),
            self._conv3(self._conv3r(x)),
            self._conv5(self._conv5r(x)),
            self._convprj(self._pool(x)),
        ]
        return F.relu(_C.concat(branches, 1))


class GoogLeNet(Classifier):
    """Gives the main output and two auxiliary ones, for images of 224 by 224 pixels.

    To fit the published weights, it has fewer activations than the paper's network.
    """

    def __init__(self, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__(num_classes, with_pool)
        self._conv, self._pool = ConvLayer(3, 64, 7, 2), nn.MaxPool2D(3, 2)
        self._conv_1, self._conv_2 = ConvLayer(64, 64, 1), ConvLayer(64, 192, 3)
        channels = 192
        for name, widths in _MODULES.items():
            channels = self.add_sublayer(f"_ince{name}", Inception(channels, widths)).out_channels
        if with_pool:
            self._pool_5 = nn.AdaptiveAvgPool2D(1)
            self._pool_o1, self._pool_o2 = nn.AvgPool2D(5, 3), nn.AvgPool2D(5, 3)
        if num_classes > 0:
            attr = uniform(1024 / 3)
            self._drop, self._fc_out = classic_dropout(0.4), nn.Linear(channels, num_classes, attr)
            for i, inputs in ((1, 512), (2, 528)):
                self.add_sublayer(f"_conv_o{i}", ConvLayer(inputs, 128, 1))
                self.add_sublayer(f"_fc_o{i}", nn.Linear(128 * 3 * 3, 1024, uniform(2048 / 3)))
                self.add_sublayer(f"_drop_o{i}", classic_dropout(0.7))
                self.add_sublayer(f"_out{i}", nn.Linear(1024, num_classes, attr))

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        x = self._pool(self._conv_2(self._conv_1(self._pool(self._conv(inputs)))))
        early = self._ince4a(self._pool(self._ince3b(self._ince3a(x))))
        late = self._ince4d(self._ince4c(self._ince4b(early)))
        x = self._ince5b(self._ince5a(self._pool(self._ince4e(late))))
        if self.with_pool:
            x, early, late = self._pool_5(x), self._pool_o1(early), self._pool_o2(late)
        if self.num_classes > 0:
            x = self._fc_out(self._drop(x).flatten(1))
            early = self._out1(self._drop_o1(F.relu(self._fc_o1(self._conv_o1(early).flatten(1)))))
            late = self._out2(self._drop_o2(self._fc_o2(self._conv_o2(late).flatten(1))))
        return x, early, late


def googlenet(pretrained: bool = False, **kwargs: Any) -> GoogLeNet:
    """GoogLeNet, with ImageNet weights if `pretrained`."""
    return with_weights(GoogLeNet(**kwargs), "googlenet", pretrained)
