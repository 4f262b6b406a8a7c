"""Layers that pad the spatial axes."""

from __future__ import annotations

from paddle._C import Tensor
from paddle.nn import functional as F
from paddle.nn.functional._window import Sizes
from paddle.nn.layer._options import describe
from paddle.nn.layer.layers import Layer


class _PadnD(Layer):
    """`padding` is one count, or the counts before and after each axis from the last backwards."""

    _n_dim: int

    def __init__(
        self, padding: Sizes | Tensor, mode: str, value: float, data_format: str, name: str | None
    ) -> None:
        super().__init__()
        self.padding = [padding] * (2 * self._n_dim) if isinstance(padding, int) else padding
        self.value = value
        self._mode = mode
        self._data_format = data_format
        self._name = name

    def forward(self, x: Tensor) -> Tensor:
        if x.ndim != self._n_dim + 1 or len(self.padding) != 2 * self._n_dim:
            return F.pad(x, self.padding, self._mode, self.value, self._data_format)
        return self.forward(x[None])[0]

    def extra_repr(self) -> str:
        return describe(
            padding=self.padding,
            mode=self._mode,
            value=self.value,
            data_format=self._data_format,
            name=self._name,
        )


class Pad1D(_PadnD):
    """Pads sequences, in one of the modes of `functional.pad`."""

    _n_dim = 1

    def __init__(
        self,
        padding: Sizes | Tensor,
        mode: str = "constant",
        value: float = 0.0,
        data_format: str = "NCL",
        name: str | None = None,
    ) -> None:
        super().__init__(padding, mode, value, data_format, name)


class ZeroPad1D(Pad1D):
    """Pads sequences with zeros."""

    def __init__(
        self, padding: Sizes | Tensor, data_format: str = "NCL", name: str | None = None
    ) -> None:
        super().__init__(padding, "constant", 0.0, data_format, name)


class ConstantPad1D(Pad1D):
    """Pads sequences with `value`."""

    def __init__(
        self,
        padding: Sizes | Tensor,
        value: float,
        data_format: str = "NCL",
        name: str | None = None,
    ) -> None:
        super().__init__(padding, "constant", value, data_format, name)


class ReflectionPad1D(Pad1D):
    """Pads sequences with their mirror image, without repeating the edge."""

    def __init__(
        self, padding: Sizes | Tensor, data_format: str = "NCL", name: str | None = None
    ) -> None:
        super().__init__(padding, "reflect", 0.0, data_format, name)


class ReplicationPad1D(Pad1D):
    """Pads sequences by repeating the edge."""

    def __init__(
        self, padding: Sizes | Tensor, data_format: str = "NCL", name: str | None = None
    ) -> None:
        super().__init__(padding, "replicate", 0.0, data_format, name)


class CircularPad1D(Pad1D):
    """Pads sequences with the values from the opposite side."""

    def __init__(
        self, padding: Sizes | Tensor, data_format: str = "NCL", name: str | None = None
    ) -> None:
        super().__init__(padding, "circular", 0.0, data_format, name)


class Pad2D(_PadnD):
    """Pads images, in one of the modes of `functional.pad`."""

    _n_dim = 2

    def __init__(
        self,
        padding: Sizes | Tensor,
        mode: str = "constant",
        value: float = 0.0,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(padding, mode, value, data_format, name)


class ZeroPad2D(Pad2D):
    """Pads images with zeros."""

    def __init__(
        self, padding: Sizes | Tensor, data_format: str = "NCHW", name: str | None = None
    ) -> None:
        super().__init__(padding, "constant", 0.0, data_format, name)


class ConstantPad2D(Pad2D):
    """Pads images with `value`."""

    def __init__(
        self,
        padding: Sizes | Tensor,
        value: float,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(padding, "constant", value, data_format, name)


class ReflectionPad2D(Pad2D):
    """Pads images with their mirror image, without repeating the edge."""

    def __init__(
        self, padding: Sizes | Tensor, data_format: str = "NCHW", name: str | None = None
    ) -> None:
        super().__init__(padding, "reflect", 0.0, data_format, name)


class ReplicationPad2D(Pad2D):
    """Pads images by repeating the edge."""

    def __init__(
        self, padding: Sizes | Tensor, data_format: str = "NCHW", name: str | None = None
    ) -> None:
        super().__init__(padding, "replicate", 0.0, data_format, name)


class CircularPad2D(Pad2D):
    """Pads images with the values from the opposite side."""

    def __init__(
        self, padding: Sizes | Tensor, data_format: str = "NCHW", name: str | None = None
    ) -> None:
        super().__init__(padding, "circular", 0.0, data_format, name)


class Pad3D(_PadnD):
    """Pads volumes, in one of the modes of `functional.pad`."""

    _n_dim = 3

    def __init__(
        self,
        padding: Sizes | Tensor,
        mode: str = "constant",
        value: float = 0.0,
        data_format: str = "NCDHW",
        name: str | None = None,
    ) -> None:
        super().__init__(padding, mode, value, data_format, name)


class ZeroPad3D(Pad3D):
    """Pads volumes with zeros."""

    def __init__(
        self, padding: Sizes | Tensor, data_format: str = "NCDHW", name: str | None = None
    ) -> None:
        super().__init__(padding, "constant", 0.0, data_format, name)


class ConstantPad3D(Pad3D):
    """Pads volumes with `value`."""

    def __init__(
        self,
        padding: Sizes | Tensor,
        value: float,
        data_format: str = "NCDHW",
        name: str | None = None,
    ) -> None:
        super().__init__(padding, "constant", value, data_format, name)


class ReflectionPad3D(Pad3D):
    """Pads volumes with their mirror image, without repeating the edge."""

    def __init__(
        self, padding: Sizes | Tensor, data_format: str = "NCDHW", name: str | None = None
    ) -> None:
        super().__init__(padding, "reflect", 0.0, data_format, name)


class ReplicationPad3D(Pad3D):
    """Pads volumes by repeating the edge."""

    def __init__(
        self, padding: Sizes | Tensor, data_format: str = "NCDHW", name: str | None = None
    ) -> None:
        super().__init__(padding, "replicate", 0.0, data_format, name)


class CircularPad3D(Pad3D):
    """Pads volumes with the values from the opposite side."""

    def __init__(
        self, padding: Sizes | Tensor, data_format: str = "NCDHW", name: str | None = None
    ) -> None:
        super().__init__(padding, "circular", 0.0, data_format, name)
