"""SqueezeNet (Iandola et al., 2016)."""

from __future__ import annotations

from typing import Any

from paddle import _C, nn
from paddle._C import Tensor
from paddle.nn import functional as F
from paddle.vision.models._blocks import Classifier, classic_dropout
from paddle.vision.models._pretrained import with_weights

# Each module squeezes to this many channels, and expands to eight times as many.
_SQUEEZED = (16, 16, 32, 32, 48, 48, 64, 64)
# By version: the stem's channels, kernel size and padding, and the modules that a pool follows.
_DESIGNS = {"1.0": (96, 7, 0, (3, 7)), "1.1": (64, 3, 1, (2, 4))}


class MakeFireConv(nn.Layer):
    def __init__(self, inputs: int, outputs: int, size: int) -> None:
        super().__init__()
        self._conv = nn.Conv2D(inputs, outputs, size, padding=size // 2)

    def forward(self, x: Tensor) -> Tensor:
        return F.relu(self._conv(x))


class MakeFire(nn.Layer):
    def __init__(self, inputs: int, squeezed: int) -> None:
        super().__init__()
        self._conv = MakeFireConv(inputs, squeezed, 1)
        self._conv_path1 = MakeFireConv(squeezed, 4 * squeezed, 1)
        self._conv_path2 = MakeFireConv(squeezed, 4 * squeezed, 3)

    def forward(self, x: Tensor) -> Tensor:
        x = self._conv(x)
        return _C.concat([self._conv_path1(x), self._conv_path2(x)], 1)


class SqueezeNet(Classifier):
    """Eight fire modules. `version` is "1.0" or the cheaper "1.1"."""

    def __init__(self, version: str, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__(num_classes, with_pool)
        if version not in _DESIGNS:
            raise AssertionError(f"SqueezeNet: version must be '1.0' or '1.1', but got {version!r}")
        self.version = version
        channels, size, padding, self._pooled = _DESIGNS[version]
        self._conv, self._pool = nn.Conv2D(3, channels, size, 2, padding), nn.MaxPool2D(3, 2)
        for i, squeezed in enumerate(_SQUEEZED, 1):
            self.add_sublayer(f"_conv{i}", MakeFire(channels, squeezed))
            channels = 8 * squeezed
        if num_classes > 0:
            self._drop, self._conv9 = classic_dropout(0.5), nn.Conv2D(channels, num_classes, 1)
        if with_pool:
            self._avg_pool = nn.AdaptiveAvgPool2D(1)

    def forward(self, inputs: Tensor) -> Tensor:
        x = self._pool(F.relu(self._conv(inputs)))
        for i in range(1, len(_SQUEEZED) + 1):
            x = getattr(self, f"_conv{i}")(x)
            if i in self._pooled:
                x = self._pool(x)
        if self.num_classes > 0:
            x = self._conv9(self._drop(x))
        return self._avg_pool(F.relu(x)).flatten(1) if self.with_pool else x


def squeezenet1_0(pretrained: bool = False, **kwargs: Any) -> SqueezeNet:
    """SqueezeNet 1.0."""
    return with_weights(SqueezeNet("1.0", **kwargs), "squeezenet1_0", pretrained)


def squeezenet1_1(pretrained: bool = False, **kwargs: Any) -> SqueezeNet:
    """SqueezeNet 1.1."""
    return with_weights(SqueezeNet("1.1", **kwargs), "squeezenet1_1", pretrained)
