"""ShuffleNet V2 (Ma et al., 2018)."""

from __future__ import annotations

import functools
from typing import Any

from paddle import _C, nn
from paddle._C import Tensor
from paddle.vision.models._blocks import Chain, Classifier, ConvNormActivation, LayerType
from paddle.vision.models._pretrained import with_weights

_BLOCKS_PER_STAGE = (4, 8, 4)
# By scale: the channels of the three stages and of the last convolution.
_WIDTHS = {
    0.25: (24, 48, 96, 512),
    0.33: (32, 64, 128, 512),
    0.5: (48, 96, 192, 1024),
    1.0: (116, 232, 464, 1024),
    1.5: (176, 352, 704, 1024),
    2.0: (224, 488, 976, 2048),
}
_ACTIVATIONS: dict[str | None, LayerType | None] = {"relu": nn.ReLU, "swish": nn.Swish, None: None}


def _interleave(first: Tensor, second: Tensor) -> Tensor:
    """Concatenation and a channel shuffle, in one copy."""
    return _C.stack([first, second], 2).flatten(1, 2)


def _depthwise(channels: int, stride: int) -> nn.Layer:
    return ConvNormActivation(channels, channels, 3, stride, groups=channels, activation_layer=None)


class InvertedResidual(Chain):
    """Transforms half of the channels, and passes the other half on."""

    def __init__(self, half: int, pointwise: LayerType) -> None:
        super().__init__()
        self._conv_pw, self._conv_dw = pointwise(half, half), _depthwise(half, 1)
        self._conv_linear = pointwise(half, half)

    def forward(self, x: Tensor) -> Tensor:
        kept, changed = x.split(2, 1)
        return _interleave(kept, Chain.forward(self, changed))


class InvertedResidualDS(nn.Layer):
    """Halves the resolution, on two branches that each read every channel."""

    def __init__(self, inputs: int, half: int, pointwise: LayerType) -> None:
        super().__init__()
        self._conv_dw_1, self._conv_linear_1 = _depthwise(inputs, 2), pointwise(inputs, half)
        self._conv_pw_2, self._conv_dw_2 = pointwise(inputs, half), _depthwise(half, 2)
        self._conv_linear_2 = pointwise(half, half)

    def forward(self, x: Tensor) -> Tensor:
        short = self._conv_linear_1(self._conv_dw_1(x))
        return _interleave(short, self._conv_linear_2(self._conv_dw_2(self._conv_pw_2(x))))


class ShuffleNetV2(Classifier):
    """`scale` is 0.25, 0.33, 0.5, 1, 1.5 or 2, and `act` is "relu", "swish" or None."""

    def __init__(
        self,
        scale: float = 1.0,
        act: str | None = "relu",
        num_classes: int = 1000,
        with_pool: bool = True,
    ) -> None:
        super().__init__(num_classes, with_pool)
        if scale not in _WIDTHS:
            raise NotImplementedError(
                f"ShuffleNetV2: scale must be in {list(_WIDTHS)}, but got {scale}"
            )
        if act not in _ACTIVATIONS:
            raise RuntimeError(
                f"ShuffleNetV2: act must be in {list(_ACTIVATIONS)}, but got {act!r}"
            )
        self.scale, channels = scale, 24
        *widths, features = _WIDTHS[scale]
        unit = functools.partial(ConvNormActivation, activation_layer=_ACTIVATIONS[act])
        pointwise = functools.partial(unit, kernel_size=1)
        self._conv1, self._max_pool = unit(3, channels, 3, 2), nn.MaxPool2D(3, 2, 1)
        self._block_list = []
        for stage, (width, count) in enumerate(zip(widths, _BLOCKS_PER_STAGE, strict=True), 2):
            blocks: list[nn.Layer] = [InvertedResidualDS(channels, width // 2, pointwise)]
            blocks += (InvertedResidual(width // 2, pointwise) for _ in range(1, count))
            for i, block in enumerate(blocks, 1):
                self._block_list.append(self.add_sublayer(f"{stage}_{i}", block))
            channels = width
        self._last_conv = pointwise(channels, features)
        if with_pool:
            self._pool2d_avg = nn.AdaptiveAvgPool2D(1)
        if num_classes > 0:
            self._fc = nn.Linear(features, num_classes)

    def forward(self, inputs: Tensor) -> Tensor:
        x = self._max_pool(self._conv1(inputs))
        for block in self._block_list:
            x = block(x)
        x = self._last_conv(x)
        if self.with_pool:
            x = self._pool2d_avg(x)
        return self._fc(x.flatten(1)) if self.num_classes > 0 else x


def shufflenet_v2_x0_25(pretrained: bool = False, **kwargs: Any) -> ShuffleNetV2:
    """ShuffleNet V2 at a scale of 0.25."""
    return with_weights(ShuffleNetV2(0.25, **kwargs), "shufflenet_v2_x0_25", pretrained)


def shufflenet_v2_x0_33(pretrained: bool = False, **kwargs: Any) -> ShuffleNetV2:
    """ShuffleNet V2 at a scale of 0.33."""
    return with_weights(ShuffleNetV2(0.33, **kwargs), "shufflenet_v2_x0_33", pretrained)


def shufflenet_v2_x0_5(pretrained: bool = False, **kwargs: Any) -> ShuffleNetV2:
    """ShuffleNet V2 at a scale of 0.5."""
    return with_weights(ShuffleNetV2(0.5, **kwargs), "shufflenet_v2_x0_5", pretrained)


def shufflenet_v2_x1_0(pretrained: bool = False, **kwargs: Any) -> ShuffleNetV2:
    """ShuffleNet V2 at a scale of 1.0."""
    return with_weights(ShuffleNetV2(1.0, **kwargs), "shufflenet_v2_x1_0", pretrained)


def shufflenet_v2_x1_5(pretrained: bool = False, **kwargs: Any) -> ShuffleNetV2:
    """ShuffleNet V2 at a scale of 1.5."""
    return with_weights(ShuffleNetV2(1.5, **kwargs), "shufflenet_v2_x1_5", pretrained)


def shufflenet_v2_x2_0(pretrained: bool = False, **kwargs: Any) -> ShuffleNetV2:
    """ShuffleNet V2 at a scale of 2.0."""
    return with_weights(ShuffleNetV2(2.0, **kwargs), "shufflenet_v2_x2_0", pretrained)


def shufflenet_v2_swish(pretrained: bool = False, **kwargs: Any) -> ShuffleNetV2:
    """ShuffleNet V2 at a scale of 1.0, with swish activations."""
    return with_weights(ShuffleNetV2(1.0, "swish", **kwargs), "shufflenet_v2_swish", pretrained)
