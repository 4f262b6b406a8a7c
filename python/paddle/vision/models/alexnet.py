"""AlexNet, in its one-tower form (Krizhevsky, 2014)."""

from __future__ import annotations

from typing import Any

from paddle import nn
from paddle._C import Tensor
from paddle.nn import functional as F
from paddle.vision.models._blocks import classic_dropout, uniform
from paddle.vision.models._pretrained import with_weights


def _conv(inputs: int, outputs: int, size: int, stride: int, padding: int) -> nn.Conv2D:
    attr = uniform(inputs * size * size)
    return nn.Conv2D(inputs, outputs, size, stride, padding, weight_attr=attr, bias_attr=attr)


class ConvPoolLayer(nn.Layer):
    def __init__(self, conv: nn.Conv2D) -> None:
        super().__init__()
        self.relu, self._conv, self._pool = nn.ReLU(), conv, nn.MaxPool2D(3, 2)

    def forward(self, x: Tensor) -> Tensor:
        return self._pool(self.relu(self._conv(x)))


class AlexNet(nn.Layer):
    """Five convolutions and three linear layers, for images of 224 by 224 pixels."""

    def __init__(self, num_classes: int = 1000) -> None:
        super().__init__()
        self.num_classes = num_classes
        self._conv1 = ConvPoolLayer(_conv(3, 64, 11, 4, 2))
        self._conv2 = ConvPoolLayer(_conv(64, 192, 5, 1, 2))
        self._conv3 = _conv(192, 384, 3, 1, 1)
        self._conv4 = _conv(384, 256, 3, 1, 1)
        self._conv5 = ConvPoolLayer(_conv(256, 256, 3, 1, 1))
        if num_classes > 0:
            features = 256 * 6 * 6
            attr = uniform(features)
            self._drop1, self._fc6 = classic_dropout(0.5), nn.Linear(features, 4096, attr, attr)
            self._drop2, self._fc7 = classic_dropout(0.5), nn.Linear(4096, 4096, attr, attr)
            self._fc8 = nn.Linear(4096, num_classes, attr, attr)

    def forward(self, inputs: Tensor) -> Tensor:
        x = F.relu(self._conv3(self._conv2(self._conv1(inputs))))
        x = self._conv5(F.relu(self._conv4(x)))
        if self.num_classes <= 0:
            return x
        x = F.relu(self._fc6(self._drop1(x.flatten(1))))
        return self._fc8(F.relu(self._fc7(self._drop2(x))))


def alexnet(pretrained: bool = False, **kwargs: Any) -> AlexNet:
    """AlexNet, with ImageNet weights if `pretrained`."""
    return with_weights(AlexNet(**kwargs), "alexnet", pretrained)
