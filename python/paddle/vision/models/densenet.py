"""DenseNet-BC (Huang et al., 2017)."""

from __future__ import annotations

from typing import Any

from paddle import _C, nn
from paddle._C import Tensor
from paddle.vision.models._blocks import Chain, Classifier, classic_dropout, uniform
from paddle.vision.models._pretrained import with_weights

# By depth: the channels of the stem, the growth rate, and the layers in each block.
_DESIGNS = {
    121: (64, 32, (6, 12, 24, 16)),
    161: (96, 48, (6, 12, 36, 24)),
    169: (64, 32, (6, 12, 32, 32)),
    201: (64, 32, (6, 12, 48, 32)),
    264: (64, 32, (6, 12, 64, 48)),
}


class ConvBNLayer(Chain):
    def __init__(self, outputs: int) -> None:
        super().__init__()
        self._conv = nn.Conv2D(3, outputs, 7, 2, 3, bias_attr=False)
        self._batch_norm = nn.BatchNorm(outputs, act="relu")


class BNACConvLayer(Chain):
    def __init__(self, inputs: int, outputs: int, size: int) -> None:
        super().__init__()
        self._batch_norm = nn.BatchNorm(inputs, act="relu")
        self._conv = nn.Conv2D(inputs, outputs, size, padding=size // 2, bias_attr=False)


class DenseLayer(Chain):
    def __init__(self, inputs: int, growth: int, bottleneck: int, dropout: float) -> None:
        super().__init__()
        self.bn_ac_func1 = BNACConvLayer(inputs, bottleneck, 1)
        self.bn_ac_func2 = BNACConvLayer(bottleneck, growth, 3)
        if dropout:
            self.dropout_func = classic_dropout(dropout)

    def forward(self, x: Tensor) -> Tensor:
        return _C.concat([x, Chain.forward(self, x)], 1)


class DenseBlock(Chain):
    """Layers that each append `growth` channels to their input."""


class TransitionLayer(Chain):
    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.conv_ac_func = BNACConvLayer(inputs, inputs // 2, 1)
        self.pool2d_avg = nn.AvgPool2D(2, 2)


class DenseNet(Classifier):
    """Each layer reads all earlier ones of its block, through `bn_size` times its own width."""

    def __init__(
        self,
        layers: int = 121,
        bn_size: int = 4,
        dropout: float = 0.0,
        num_classes: int = 1000,
        with_pool: bool = True,
    ) -> None:
        super().__init__(num_classes, with_pool)
        if layers not in _DESIGNS:
            raise AssertionError(f"DenseNet: layers must be in {list(_DESIGNS)}, but got {layers}")
        channels, growth, counts = _DESIGNS[layers]
        self.conv1_func, self.pool2d_max = ConvBNLayer(channels), nn.MaxPool2D(3, 2, 1)
        self._stages = []
        for stage, count in enumerate(counts, 2):
            block = DenseBlock()
            for i in range(1, count + 1):
                layer = DenseLayer(channels, growth, bn_size * growth, dropout)
                block.add_sublayer(f"conv{stage}_{i}", layer)
                channels += growth
            self._stages.append(self.add_sublayer(f"db_conv_{stage}", block))
            if stage <= len(counts):
                self._stages.append(
                    self.add_sublayer(f"tr_conv{stage}_blk", TransitionLayer(channels))
                )
                channels //= 2
        self.batch_norm = nn.BatchNorm(channels, act="relu")
        if with_pool:
            self.pool2d_avg = nn.AdaptiveAvgPool2D(1)
        if num_classes > 0:
            self.out = nn.Linear(channels, num_classes, uniform(channels))

    def forward(self, input: Tensor) -> Tensor:
        x = self.pool2d_max(self.conv1_func(input))
        for stage in self._stages:
            x = stage(x)
        x = self.batch_norm(x)
        if self.with_pool:
            x = self.pool2d_avg(x)
        return self.out(x.flatten(1)) if self.num_classes > 0 else x


def densenet121(pretrained: bool = False, **kwargs: Any) -> DenseNet:
    """DenseNet with 121 layers."""
    return with_weights(DenseNet(121, **kwargs), "densenet121", pretrained)


def densenet161(pretrained: bool = False, **kwargs: Any) -> DenseNet:
    """DenseNet with 161 layers."""
    return with_weights(DenseNet(161, **kwargs), "densenet161", pretrained)


def densenet169(pretrained: bool = False, **kwargs: Any) -> DenseNet:
    """DenseNet with 169 layers."""
    return with_weights(DenseNet(169, **kwargs), "densenet169", pretrained)


def densenet201(pretrained: bool = False, **kwargs: Any) -> DenseNet:
    """DenseNet with 201 layers."""
    return with_weights(DenseNet(201, **kwargs), "densenet201", pretrained)


def densenet264(pretrained: bool = False, **kwargs: Any) -> DenseNet:
    """DenseNet with 264 layers."""
    return with_weights(DenseNet(264, **kwargs), "densenet264", pretrained)
