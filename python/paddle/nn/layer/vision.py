"""Layers that resize images, cut them into patches, or trade their channels for pixels."""

from __future__ import annotations

from paddle._C import Tensor
from paddle._errors import invalid_argument, wrong_type
from paddle.nn import functional as F
from paddle.nn.functional._arguments import SPATIAL_FORMATS
from paddle.nn.functional._interpolate import ScaleFactor, Size
from paddle.nn.functional._window import Sizes
from paddle.nn.layer._options import describe, one_of
from paddle.nn.layer.layers import Layer


class _Resize(Layer):
    def __init__(
        self, size: Size, scale_factor: ScaleFactor, data_format: str | None, name: str | None
    ) -> None:
        super().__init__()
        self.size = size
        self.scale_factor = scale_factor
        self.data_format = data_format
        self.name = name

    def _describe(self, **settings: object) -> str:
        target = "size" if self.scale_factor is None else "scale_factor"
        settings = {target: getattr(self, target), **settings, "data_format": self.data_format}
        return describe(**settings, name=self.name)

    def extra_repr(self) -> str:
        return self._describe()


class Upsample(_Resize):
    """`interpolate` as a layer. It shrinks images too."""

    def __init__(
        self,
        size: Size = None,
        scale_factor: ScaleFactor = None,
        mode: str = "nearest",
        align_corners: bool = False,
        align_mode: int = 0,
        data_format: str | None = None,
        recompute_scale_factor: bool | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(size, scale_factor, data_format, name)
        self.mode = mode.lower()
        self.align_corners = align_corners
        self.align_mode = align_mode
        self.recompute_scale_factor = recompute_scale_factor

    def forward(self, x: Tensor) -> Tensor:
        return F.interpolate(
            x,
            self.size,
            self.scale_factor,
            self.mode,
            self.align_corners,
            self.align_mode,
            self.data_format,
            self.recompute_scale_factor,
        )

    def extra_repr(self) -> str:
        return self._describe(
            mode=self.mode, align_corners=self.align_corners, align_mode=self.align_mode
        )


class _Upsampling2D(_Resize):
    _mode: str

    def __init__(
        self,
        size: Size = None,
        scale_factor: ScaleFactor = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        size = [size, size] if isinstance(size, int) else size
        super().__init__(size, scale_factor, data_format, name)

    def forward(self, x: Tensor) -> Tensor:
        aligned = self._mode == "bilinear"
        return F.interpolate(
            x, self.size, self.scale_factor, self._mode, aligned, 0, self.data_format
        )


class UpsamplingNearest2D(_Upsampling2D):
    """Resizes images by taking the nearest pixel."""

    _mode = "nearest"


class UpsamplingBilinear2D(_Upsampling2D):
    """Bilinear resizing with aligned corners."""

    _mode = "bilinear"


class _Patches(Layer):
    def __init__(
        self,
        kernel_sizes: Sizes,
        dilations: Sizes = 1,
        paddings: Sizes = 0,
        strides: Sizes = 1,
        name: str | None = None,
    ) -> None:
        super().__init__()
        self.kernel_sizes = kernel_sizes
        self.dilations = dilations
        self.paddings = paddings
        self.strides = strides
        self.name = name

    def extra_repr(self) -> str:
        return describe(
            kernel_size=self.kernel_sizes,
            dilation=self.dilations,
            padding=self.paddings,
            stride=self.strides,
            name=self.name,
        )


class Unfold(_Patches):
    """The sliding patches of images, as columns."""

    def forward(self, input: Tensor) -> Tensor:
        return F.unfold(input, self.kernel_sizes, self.strides, self.paddings, self.dilations)


class Fold(_Patches):
    """Adds columns of patches up into images of `output_sizes`."""

    def __init__(
        self,
        output_sizes: Sizes,
        kernel_sizes: Sizes,
        dilations: Sizes = 1,
        paddings: Sizes = 0,
        strides: Sizes = 1,
        name: str | None = None,
    ) -> None:
        super().__init__(kernel_sizes, dilations, paddings, strides, name)
        self.output_sizes = output_sizes

    def forward(self, input: Tensor) -> Tensor:
        geometry = self.kernel_sizes, self.strides, self.paddings, self.dilations
        return F.fold(input, self.output_sizes, *geometry)


class _Shuffle(Layer):
    """Keeps its one count as `_argument`."""

    def __init__(self, argument: str, count: int, data_format: str, name: str | None) -> None:
        super().__init__()
        if not isinstance(count, int):
            raise wrong_type(type(self).__name__, argument, "an int", count)
        if count < 1:
            raise invalid_argument(
                type(self).__name__, f"{argument} must be positive, but got {count}"
            )
        setattr(self, f"_{argument}", count)
        self._argument = argument
        self._data_format = one_of(self, "data_format", data_format, SPATIAL_FORMATS[2])
        self._name = name

    def extra_repr(self) -> str:
        layout = {} if self._data_format == "NCHW" else {"data_format": self._data_format}
        count = {self._argument: getattr(self, f"_{self._argument}")}
        return describe(**count, **layout, name=self._name)


class PixelShuffle(_Shuffle):
    """`functional.pixel_shuffle` as a layer."""

    def __init__(
        self, upscale_factor: int, data_format: str = "NCHW", name: str | None = None
    ) -> None:
        super().__init__("upscale_factor", upscale_factor, data_format, name)

    def forward(self, x: Tensor) -> Tensor:
        return F.pixel_shuffle(x, self._upscale_factor, self._data_format)


class PixelUnshuffle(_Shuffle):
    """`functional.pixel_unshuffle` as a layer."""

    def __init__(
        self, downscale_factor: int, data_format: str = "NCHW", name: str | None = None
    ) -> None:
        super().__init__("downscale_factor", downscale_factor, data_format, name)

    def forward(self, x: Tensor) -> Tensor:
        return F.pixel_unshuffle(x, self._downscale_factor, self._data_format)


class ChannelShuffle(_Shuffle):
    """`functional.channel_shuffle` as a layer."""

    def __init__(self, groups: int, data_format: str = "NCHW", name: str | None = None) -> None:
        super().__init__("groups", groups, data_format, name)

    def forward(self, x: Tensor) -> Tensor:
        return F.channel_shuffle(x, self._groups, self._data_format)
