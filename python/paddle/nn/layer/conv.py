"""Convolutions. A weight is [out, in / groups, *window]; transposed, in and out trade places."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from paddle._C import Tensor
from paddle.framework.dtype import get_default_dtype
from paddle.framework.param_attr import ParamAttrLike
from paddle.nn import functional as F
from paddle.nn.functional._arguments import ANY_FORMAT
from paddle.nn.functional._window import Padding, Sizes, per_axis
from paddle.nn.initializer import Normal
from paddle.nn.layer._options import describe, one_of
from paddle.nn.layer.layers import Layer


class _ConvNd(Layer):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        transposed: bool,
        dims: int,
        stride: Sizes = 1,
        padding: Padding = 0,
        padding_mode: str = "zeros",
        output_padding: Sizes = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str = "NCHW",
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(dtype=dtype or get_default_dtype())
        layer = type(self).__name__
        if weight_attr is False:
            raise AssertionError(f"{layer}: a convolution needs a weight, but weight_attr is False")
        if groups <= 0 or in_channels % groups or out_channels % groups:
            raise ValueError(
                f"{layer}: groups must divide in_channels and out_channels, "
                f"but got {groups}, {in_channels} and {out_channels}"
            )
        modes = ("zeros", "reflect", "replicate", "circular")
        self._padding_mode = one_of(self, "padding_mode", padding_mode, modes)
        if padding_mode != "zeros" and not isinstance(padding, int):
            raise TypeError(
                f"{layer}: padding_mode {padding_mode!r} needs an int, but padding is {padding!r}"
            )
        self._data_format = one_of(self, "data_format", data_format, ANY_FORMAT)
        self._in_channels = in_channels
        self._out_channels = out_channels
        self._kernel_size = list(per_axis(layer, "kernel_size", kernel_size, dims))
        self._stride = list(per_axis(layer, "stride", stride, dims))
        self._dilation = list(per_axis(layer, "dilation", dilation, dims))
        self._padding: Any = padding
        self._groups = groups
        self._param_attr = weight_attr
        self._bias_attr = bias_attr
        self.output_padding = output_padding

        if transposed:
            channels, initializer = [in_channels, out_channels // groups], None
        else:
            channels = [out_channels, in_channels // groups]
            fan = in_channels * math.prod(self._kernel_size)
            initializer = Normal(0.0, math.sqrt(2 / max(fan, 1)))
        shape = channels + self._kernel_size
        self.weight = self.create_parameter(shape, weight_attr, dtype, False, initializer, device)
        self.bias = self.create_parameter([out_channels], bias_attr, dtype, True, None, device)

    # Subclasses pass these to `F.conv._conv_nd`.

    _use_cudnn = False

    @property
    def _op_type(self) -> str:
        return f"conv{len(self._stride)}d"

    @property
    def _channel_dim(self) -> int:
        return 1 if self._data_format[1] == "C" else self.weight.ndim - 1

    @property
    def _padding_algorithm(self) -> str:
        return self._padding.upper() if isinstance(self._padding, str) else "EXPLICIT"

    @property
    def _updated_padding(self) -> Any:
        is_explicit = self._padding_mode == "zeros" and not isinstance(self._padding, str)
        return self._padding if is_explicit else [0] * len(self._stride)

    @property
    def _reversed_padding_repeated_twice(self) -> list[int]:
        return [self._padding] * (2 * len(self._stride))

    def _convolve(self, function: Callable[..., Tensor], x: Tensor) -> Tensor:
        padding = self._padding
        if self._padding_mode != "zeros":
            sides = self._reversed_padding_repeated_twice
            x, padding = F.pad(x, sides, self._padding_mode, data_format=self._data_format), 0
        return function(
            x,
            self.weight,
            self.bias,
            self._stride,
            padding,
            self._dilation,
            self._groups,
            self._data_format,
        )

    def _convolve_transposed(
        self, function: Callable[..., Tensor], x: Tensor, output_size: Any
    ) -> Tensor:
        return function(
            x,
            self.weight,
            self.bias,
            self._stride,
            self._padding,
            self.output_padding if output_size is None else 0,
            groups=self._groups,
            dilation=self._dilation,
            output_size=output_size,
            data_format=self._data_format,
        )

    def extra_repr(self) -> str:
        ones = [1] * len(self._stride)
        settings = (
            ("stride", self._stride, ones),
            ("padding", self._padding, 0),
            ("padding_mode", self._padding_mode, "zeros"),
            ("output_padding", self.output_padding, 0),
            ("dilation", self._dilation, ones),
            ("groups", self._groups, 1),
        )
        return describe(
            self._in_channels,
            self._out_channels,
            kernel_size=self._kernel_size,
            **{key: value for key, value, default in settings if value != default},
            data_format=self._data_format,
        )


class Conv1D(_ConvNd):
    """A learned convolution of sequences. Its weight is [outputs, inputs / groups, *kernel]."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Padding = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        *,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: Any = None,
        dtype: Any = None,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str = "NCL",
    ) -> None:
        super().__init__(
            in_channels, out_channels, kernel_size, False, 1, stride, padding, padding_mode, 0,
            dilation, groups, weight_attr, bias_attr if bias else False, data_format, device, dtype,
        )  # fmt: skip

    def forward(self, x: Tensor) -> Tensor:
        return self._convolve(F.conv1d, x)


class Conv2D(_ConvNd):
    """A learned convolution of images. Its weight is [outputs, inputs / groups, *kernel]."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Padding = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        *,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: Any = None,
        dtype: Any = None,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str = "NCHW",
    ) -> None:
        super().__init__(
            in_channels, out_channels, kernel_size, False, 2, stride, padding, padding_mode, 0,
            dilation, groups, weight_attr, bias_attr if bias else False, data_format, device, dtype,
        )  # fmt: skip

    def forward(self, x: Tensor) -> Tensor:
        return self._convolve(F.conv2d, x)


class Conv3D(_ConvNd):
    """A learned convolution of volumes. Its weight is [outputs, inputs / groups, *kernel]."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Padding = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        *,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: Any = None,
        dtype: Any = None,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str = "NCDHW",
    ) -> None:
        super().__init__(
            in_channels, out_channels, kernel_size, False, 3, stride, padding, padding_mode, 0,
            dilation, groups, weight_attr, bias_attr if bias else False, data_format, device, dtype,
        )  # fmt: skip

    def forward(self, x: Tensor) -> Tensor:
        return self._convolve(F.conv3d, x)


class Conv1DTranspose(_ConvNd):
    """A learned transposed convolution. Its weight is [inputs, outputs / groups, *kernel]."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Padding = 0,
        output_padding: Sizes = 0,
        groups: int = 1,
        dilation: Sizes = 1,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str = "NCL",
    ) -> None:
        super().__init__(
            in_channels, out_channels, kernel_size, True, 1, stride, padding, "zeros",
            output_padding, dilation, groups, weight_attr, bias_attr, data_format,
        )  # fmt: skip

    def forward(self, x: Tensor, output_size: Sizes | None = None) -> Tensor:
        return self._convolve_transposed(F.conv1d_transpose, x, output_size)


class Conv2DTranspose(_ConvNd):
    """A learned transposed convolution. Its weight is [inputs, outputs / groups, *kernel]."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Padding = 0,
        output_padding: Sizes = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str = "NCHW",
    ) -> None:
        super().__init__(
            in_channels, out_channels, kernel_size, True, 2, stride, padding, "zeros",
            output_padding, dilation, groups, weight_attr, bias_attr, data_format,
        )  # fmt: skip

    def forward(self, x: Tensor, output_size: Sizes | None = None) -> Tensor:
        return self._convolve_transposed(F.conv2d_transpose, x, output_size)


class Conv3DTranspose(_ConvNd):
    """A learned transposed convolution. Its weight is [inputs, outputs / groups, *kernel]."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Padding = 0,
        output_padding: Sizes = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str = "NCDHW",
    ) -> None:
        super().__init__(
            in_channels, out_channels, kernel_size, True, 3, stride, padding, "zeros",
            output_padding, dilation, groups, weight_attr, bias_attr, data_format,
        )  # fmt: skip

    def forward(self, x: Tensor, output_size: Sizes | None = None) -> Tensor:
        return self._convolve_transposed(F.conv3d_transpose, x, output_size)
