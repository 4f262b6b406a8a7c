"""Inception v3 (Szegedy et al., 2016)."""

from __future__ import annotations

from typing import Any

from paddle import _C, nn
from paddle._C import Tensor
from paddle.vision.models._blocks import (
    Chain,
    Classifier,
    ConvNormActivation,
    classic_dropout,
    uniform,
)
from paddle.vision.models._pretrained import with_weights

# Output channels and kernel size. A third item is a stride, and means no padding.
Conv = tuple[Any, ...]


class _Module(nn.Layer):
    """Parallel branches, whose outputs are concatenated."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self._inputs = inputs
        # The steps of each branch. A step with two layers concatenates their outputs.
        self._branches: list[list[list[str]]] = []

    def _add(self, name: str, inputs: int, conv: Conv) -> str:
        outputs, size, *stride = conv
        window: Any = (size, *stride, 0) if stride else (size,)
        self.add_sublayer(name, ConvNormActivation(inputs, outputs, *window))
        return name

    def _branch(self, name: str, *convs: Conv, forks: bool = False) -> None:
        """Convolutions in a row. One that `forks` ends in a 1x3 beside a 3x1."""
        steps, channels = [], self._inputs
        for i, conv in enumerate(convs, 1):
            label = f"{name}_{i}" if forks or len(convs) > 1 else name
            steps.append([self._add(label, channels, conv)])
            channels = conv[0]
        if forks:
            ends = {"a": (channels, (1, 3)), "b": (channels, (3, 1))}
            steps.append(
                [self._add(f"{name}_{len(convs) + 1}{k}", channels, ends[k]) for k in ends]
            )
        self._branches.append(steps)

    def _pool_branch(self, outputs: int | None) -> None:
        """An average and a projection; with no `outputs`, a maximum that halves the resolution."""
        self._branches.append([["branch_pool"]])
        if outputs is None:
            self.branch_pool: nn.Layer = nn.MaxPool2D(3, 2)
        else:
            self.branch_pool = nn.AvgPool2D(3, 1, 1, exclusive=False)
            self._branches[-1].append([self._add("branch_pool_conv", self._inputs, (outputs, 1))])

    def forward(self, x: Tensor) -> Tensor:
        outputs = []
        for steps in self._branches:
            results = [x]
            for names in steps:
                results = [getattr(self, name)(results[0]) for name in names]
            outputs += results
        return _C.concat(outputs, 1)


class InceptionStem(Chain):
    def __init__(self) -> None:
        super().__init__()
        self.conv_1a_3x3 = ConvNormActivation(3, 32, 3, 2, padding=0)
        self.conv_2a_3x3 = ConvNormActivation(32, 32, 3, padding=0)
        self.conv_2b_3x3 = ConvNormActivation(32, 64, 3)
        self.max_pool = nn.MaxPool2D(3, 2)
        self.conv_3b_1x1 = ConvNormActivation(64, 80, 1)
        self.conv_4a_3x3 = ConvNormActivation(80, 192, 3, padding=0)

    def forward(self, x: Tensor) -> Tensor:
        return self.max_pool(Chain.forward(self, x))


class InceptionA(_Module):
    def __init__(self, num_channels: int, pool_features: int) -> None:
        super().__init__(num_channels)
        self._branch("branch1x1", (64, 1))
        self._branch("branch5x5", (48, 1), (64, 5))
        self._branch("branch3x3dbl", (64, 1), (96, 3), (96, 3))
        self._pool_branch(pool_features)


class InceptionB(_Module):
    def __init__(self, num_channels: int) -> None:
        super().__init__(num_channels)
        self._branch("branch3x3", (384, 3, 2))
        self._branch("branch3x3dbl", (64, 1), (96, 3), (96, 3, 2))
        self._pool_branch(None)


class InceptionC(_Module):
    def __init__(self, num_channels: int, channels_7x7: int) -> None:
        super().__init__(num_channels)
        reduce, row, column = ((channels_7x7, size) for size in (1, (1, 7), (7, 1)))
        self._branch("branch1x1", (192, 1))
        self._branch("branch7x7", reduce, row, (192, (7, 1)))
        self._branch("branch7x7dbl", reduce, column, row, column, (192, (1, 7)))
        self._pool_branch(192)


class InceptionD(_Module):
    def __init__(self, num_channels: int) -> None:
        super().__init__(num_channels)
        self._branch("branch3x3", (192, 1), (320, 3, 2))
        self._branch("branch7x7x3", (192, 1), (192, (1, 7)), (192, (7, 1)), (192, 3, 2))
        self._pool_branch(None)


class InceptionE(_Module):
    def __init__(self, num_channels: int) -> None:
        super().__init__(num_channels)
        self._branch("branch1x1", (320, 1))
        self._branch("branch3x3", (384, 1), forks=True)
        self._branch("branch3x3dbl", (448, 1), (384, 3), forks=True)
        self._pool_branch(192)


class InceptionV3(Classifier):
    """Modules of factorised convolutions, designed for images of 299 by 299 pixels."""

    def __init__(self, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__(num_classes, with_pool)
        self.inception_stem = InceptionStem()
        self.inception_block_list = nn.LayerList(
            [
                InceptionA(192, 32),
                InceptionA(256, 64),
                InceptionA(288, 64),
                InceptionB(288),
                *(InceptionC(768, width) for width in (128, 160, 160, 192)),
                InceptionD(768),
                InceptionE(1280),
                InceptionE(2048),
            ]
        )
        if with_pool:
            self.avg_pool = nn.AdaptiveAvgPool2D(1)
        if num_classes > 0:
            self.dropout, self.fc = (
                classic_dropout(0.2),
                nn.Linear(2048, num_classes, uniform(2048)),
            )

    def forward(self, x: Tensor) -> Tensor:
        x = self.inception_stem(x)
        for block in self.inception_block_list:
            x = block(x)
        if self.with_pool:
            x = self.avg_pool(x)
        return self.fc(self.dropout(x.flatten(1))) if self.num_classes > 0 else x


def inception_v3(pretrained: bool = False, **kwargs: Any) -> InceptionV3:
    """Inception v3, with ImageNet weights if `pretrained`."""
    return with_weights(InceptionV3(**kwargs), "inception_v3", pretrained)
