"""Pooling layers. With `return_mask`, max pooling also returns where each maximum was."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from paddle._aliases import aliases
from paddle._C import Tensor
from paddle.nn import functional as F
from paddle.nn.functional._window import Padding, Sizes
from paddle.nn.layer._options import describe, synonym
from paddle.nn.layer.layers import Layer


class _WindowPool(Layer):
    def __init__(
        self,
        kernel_size: Sizes,
        stride: Sizes | None,
        padding: Padding,
        ceil_mode: bool,
        name: str | None,
    ) -> None:
        super().__init__()
        self.ksize = self.kernel_size = kernel_size
        self.stride = stride
        self.padding = padding
        self.ceil_mode = ceil_mode
        self.name = name

    def extra_repr(self) -> str:
        return describe(kernel_size=self.ksize, stride=self.stride, padding=self.padding)


class MaxPool1D(_WindowPool):
    """`functional.max_pool1d` as a layer."""

    def __init__(
        self,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Padding = 0,
        return_mask: bool = False,
        ceil_mode: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(kernel_size, stride, padding, ceil_mode, name)
        self.return_mask = return_mask

    def forward(self, input: Tensor) -> Any:
        return F.max_pool1d(
            input, self.kernel_size, self.stride, self.padding, self.return_mask, self.ceil_mode
        )


class MaxPool2D(_WindowPool):
    """`functional.max_pool2d` as a layer."""

    def __init__(
        self,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Padding = 0,
        return_mask: bool = False,
        ceil_mode: bool = False,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(kernel_size, stride, padding, ceil_mode, name)
        self.return_mask = return_mask
        self.data_format = data_format

    def forward(self, x: Tensor) -> Any:
        return F.max_pool2d(
            x,
            self.ksize,
            self.stride,
            self.padding,
            self.return_mask,
            self.ceil_mode,
            self.data_format,
        )


class MaxPool3D(_WindowPool):
    """`functional.max_pool3d` as a layer."""

    def __init__(
        self,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Padding = 0,
        return_mask: bool = False,
        ceil_mode: bool = False,
        data_format: str = "NCDHW",
        name: str | None = None,
    ) -> None:
        super().__init__(kernel_size, stride, padding, ceil_mode, name)
        self.return_mask = return_mask
        self.data_format = data_format

    def forward(self, x: Tensor) -> Any:
        return F.max_pool3d(
            x,
            self.ksize,
            self.stride,
            self.padding,
            self.return_mask,
            self.ceil_mode,
            self.data_format,
        )


class AvgPool1D(_WindowPool):
    """`functional.avg_pool1d` as a layer."""

    def __init__(
        self,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Padding = 0,
        exclusive: bool = True,
        ceil_mode: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(kernel_size, stride, padding, ceil_mode, name)
        self.exclusive = exclusive

    def forward(self, x: Tensor) -> Tensor:
        return F.avg_pool1d(
            x, self.kernel_size, self.stride, self.padding, self.exclusive, self.ceil_mode
        )


class AvgPool2D(_WindowPool):
    """`functional.avg_pool2d` as a layer."""

    def __init__(
        self,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Padding = 0,
        ceil_mode: bool = False,
        exclusive: bool = True,
        divisor_override: float | None = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(kernel_size, stride, padding, ceil_mode, name)
        self.exclusive = exclusive
        self.divisor = divisor_override
        self.data_format = data_format

    def forward(self, x: Tensor) -> Tensor:
        return F.avg_pool2d(
            x,
            self.ksize,
            self.stride,
            self.padding,
            self.ceil_mode,
            self.exclusive,
            self.divisor,
            self.data_format,
        )


class AvgPool3D(_WindowPool):
    """`functional.avg_pool3d` as a layer."""

    def __init__(
        self,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Padding = 0,
        ceil_mode: bool = False,
        exclusive: bool = True,
        divisor_override: float | None = None,
        data_format: str = "NCDHW",
        name: str | None = None,
    ) -> None:
        super().__init__(kernel_size, stride, padding, ceil_mode, name)
        self.exclusive = exclusive
        self.divisor = divisor_override
        self.data_format = data_format

    def forward(self, x: Tensor) -> Tensor:
        return F.avg_pool3d(
            x,
            self.ksize,
            self.stride,
            self.padding,
            self.ceil_mode,
            self.exclusive,
            self.divisor,
            self.data_format,
        )


class _AdaptivePool(Layer):
    def __init__(self, output_size: Any, name: str | None = None) -> None:
        super().__init__()
        self.output_size = output_size
        self.name = name

    # Subclasses in other projects read the settings under these names.
    _output_size = synonym("output_size")
    _return_mask = synonym("return_mask")
    _name = synonym("name")

    def extra_repr(self) -> str:
        return describe(output_size=self.output_size)


class AdaptiveAvgPool1D(_AdaptivePool):
    """`functional.adaptive_avg_pool1d` as a layer."""

    def forward(self, input: Tensor) -> Tensor:
        return F.adaptive_avg_pool1d(input, self.output_size)


class AdaptiveAvgPool2D(_AdaptivePool):
    """`functional.adaptive_avg_pool2d` as a layer."""

    def __init__(
        self, output_size: Any, data_format: str = "NCHW", name: str | None = None
    ) -> None:
        super().__init__(output_size, name)
        self._data_format = data_format

    def forward(self, x: Tensor) -> Tensor:
        return F.adaptive_avg_pool2d(x, self.output_size, self._data_format)


class AdaptiveAvgPool3D(_AdaptivePool):
    """`functional.adaptive_avg_pool3d` as a layer."""

    def __init__(
        self, output_size: Any, data_format: str = "NCDHW", name: str | None = None
    ) -> None:
        super().__init__(output_size, name)
        self._data_format = data_format

    def forward(self, x: Tensor) -> Tensor:
        return F.adaptive_avg_pool3d(x, self.output_size, self._data_format)


class _AdaptiveMaxPool(_AdaptivePool):
    @aliases(return_indices="return_mask")
    def __init__(
        self, output_size: Any, return_mask: bool = False, name: str | None = None
    ) -> None:
        super().__init__(output_size, name)
        self.return_mask = return_mask

    def extra_repr(self) -> str:
        return describe(output_size=self.output_size, return_mask=self.return_mask)


class AdaptiveMaxPool1D(_AdaptiveMaxPool):
    """`functional.adaptive_max_pool1d` as a layer."""

    def forward(self, input: Tensor) -> Any:
        return F.adaptive_max_pool1d(input, self.output_size, self.return_mask)


class AdaptiveMaxPool2D(_AdaptiveMaxPool):
    """`functional.adaptive_max_pool2d` as a layer."""

    def forward(self, x: Tensor) -> Any:
        return F.adaptive_max_pool2d(x, self.output_size, self.return_mask)


class AdaptiveMaxPool3D(_AdaptiveMaxPool):
    """`functional.adaptive_max_pool3d` as a layer."""

    def forward(self, x: Tensor) -> Any:
        return F.adaptive_max_pool3d(x, self.output_size, self.return_mask)


class _LPPool(_WindowPool):
    def __init__(
        self,
        norm_type: float,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Padding = 0,
        ceil_mode: bool = False,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(kernel_size, stride, padding, ceil_mode, name)
        self.norm_type = float(norm_type)
        self.data_format = data_format

    def _pool(self, function: Callable[..., Tensor], x: Tensor) -> Tensor:
        window = self.kernel_size, self.stride, self.padding, self.ceil_mode
        return function(x, self.norm_type, *window, self.data_format)

    def extra_repr(self) -> str:
        return f"norm_type={self.norm_type}, {super().extra_repr()}"


class LPPool1D(_LPPool):
    """`functional.lp_pool1d` as a layer."""

    def __init__(
        self,
        norm_type: float,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Padding = 0,
        ceil_mode: bool = False,
        data_format: str = "NCL",
        name: str | None = None,
    ) -> None:
        super().__init__(norm_type, kernel_size, stride, padding, ceil_mode, data_format, name)

    @aliases(input="x")
    def forward(self, x: Tensor) -> Tensor:
        return self._pool(F.lp_pool1d, x)


class LPPool2D(_LPPool):
    """`functional.lp_pool2d` as a layer."""

    @aliases(input="x")
    def forward(self, x: Tensor) -> Tensor:
        return self._pool(F.lp_pool2d, x)


class _MaxUnPool(_WindowPool):
    _unpool: Callable[..., Tensor]

    def __init__(
        self,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Padding = 0,
        data_format: str = "NCHW",
        output_size: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__(kernel_size, stride, padding, False, name)
        self.data_format = data_format
        self.output_size = output_size

    @aliases(input="x")
    def forward(self, x: Tensor, indices: Tensor, output_size: Any = None) -> Tensor:
        size = self.output_size if output_size is None else output_size
        return self._unpool(
            x, indices, self.ksize, self.stride, self.padding, self.data_format, size
        )

    def extra_repr(self) -> str:
        return describe(output_size=self.output_size)


class MaxUnPool1D(_MaxUnPool):
    """`functional.max_unpool1d` as a layer."""

    _unpool = staticmethod(F.max_unpool1d)

    def __init__(
        self,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Padding = 0,
        data_format: str = "NCL",
        output_size: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__(kernel_size, stride, padding, data_format, output_size, name)


class MaxUnPool2D(_MaxUnPool):
    """`functional.max_unpool2d` as a layer."""

    _unpool = staticmethod(F.max_unpool2d)


class MaxUnPool3D(_MaxUnPool):
    """`functional.max_unpool3d` as a layer."""

    _unpool = staticmethod(F.max_unpool3d)

    def __init__(
        self,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Padding = 0,
        data_format: str = "NCDHW",
        output_size: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__(kernel_size, stride, padding, data_format, output_size, name)


class _FractionalMaxPool(_AdaptiveMaxPool):
    _pool: Callable[..., Any]

    def __init__(
        self,
        output_size: Any,
        kernel_size: Sizes | None = None,
        random_u: float | None = None,
        return_mask: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(output_size, return_mask, name)
        self.kernel_size = kernel_size
        self.random_u = random_u

    def forward(self, x: Tensor) -> Any:
        return self._pool(x, self.output_size, self.kernel_size, self.random_u, self.return_mask)


class FractionalMaxPool2D(_FractionalMaxPool):
    """`functional.fractional_max_pool2d` as a layer."""

    _pool = staticmethod(F.fractional_max_pool2d)


class FractionalMaxPool3D(_FractionalMaxPool):
    """`functional.fractional_max_pool3d` as a layer."""

    _pool = staticmethod(F.fractional_max_pool3d)
