"""Layers that drop values at random in training."""

from __future__ import annotations

from paddle._C import Tensor
from paddle.nn import functional as F
from paddle.nn.functional._window import Sizes
from paddle.nn.layer._options import describe
from paddle.nn.layer.layers import Layer


class Dropout(Layer):
    """In training, zeroes elements with probability `p`, or whole slices along `axis`."""

    def __init__(
        self,
        p: float = 0.5,
        inplace: bool = False,
        axis: Sizes | None = None,
        mode: str = "upscale_in_train",
        name: str | None = None,
    ) -> None:
        super().__init__()
        self.p = p
        self.inplace = inplace
        self.axis = axis
        self.mode = mode
        self.name = name

    def forward(self, input: Tensor) -> Tensor:
        return F.dropout(input, self.p, self.axis, self.training, self.inplace, self.mode)

    def extra_repr(self) -> str:
        return describe(
            p=self.p, axis=self.axis, mode=self.mode, inplace=self.inplace, name=self.name
        )


class _ChannelDropout(Layer):
    """In training, zeroes whole channels with probability `p`."""

    def __init__(self, p: float, data_format: str, name: str | None) -> None:
        super().__init__()
        self.p = p
        self.data_format = data_format
        self.name = name

    def extra_repr(self) -> str:
        return describe(p=self.p, data_format=self.data_format, name=self.name)


class Dropout2D(_ChannelDropout):
    """`functional.dropout2d` as a layer."""

    def __init__(self, p: float = 0.5, data_format: str = "NCHW", name: str | None = None) -> None:
        super().__init__(p, data_format, name)

    def forward(self, input: Tensor) -> Tensor:
        return F.dropout2d(input, self.p, self.training, self.data_format)


class Dropout3D(_ChannelDropout):
    """`functional.dropout3d` as a layer."""

    def __init__(self, p: float = 0.5, data_format: str = "NCDHW", name: str | None = None) -> None:
        super().__init__(p, data_format, name)

    def forward(self, input: Tensor) -> Tensor:
        return F.dropout3d(input, self.p, self.training, self.data_format)


class AlphaDropout(Layer):
    """Dropout that keeps the mean and variance of what SELU gives."""

    def __init__(self, p: float = 0.5, name: str | None = None) -> None:
        super().__init__()
        self.p = p
        self.name = name

    def forward(self, input: Tensor) -> Tensor:
        return F.alpha_dropout(input, self.p, self.training)

    def extra_repr(self) -> str:
        return describe(p=self.p, name=self.name)


class FeatureAlphaDropout(AlphaDropout):
    """Alpha dropout of whole channels."""

    def forward(self, input: Tensor) -> Tensor:
        return F.feature_alpha_dropout(input, self.p, self.training)
