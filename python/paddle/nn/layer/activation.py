"""Activation functions as layers."""

from __future__ import annotations

from typing import Any

from paddle import _C
from paddle._aliases import aliases
from paddle._C import Tensor
from paddle.framework.dtype import get_default_dtype
from paddle.framework.param_attr import ParamAttrLike
from paddle.nn import functional as F
from paddle.nn.initializer import Constant
from paddle.nn.layer._options import describe
from paddle.nn.layer.layers import Layer


class _Activation(Layer):
    """Keeps each setting as `_setting`, and shows them all in `repr`."""

    def __init__(self, name: str | None = None, **settings: Any) -> None:
        super().__init__()
        self._name = name
        self._settings = tuple(settings)
        for key, value in settings.items():
            setattr(self, f"_{key}", value)

    def extra_repr(self) -> str:
        settings = {key: getattr(self, f"_{key}") for key in self._settings}
        return describe(**settings, name=self._name)


class _PlainActivation(_Activation):
    def __init__(self, name: str | None = None) -> None:
        super().__init__(name)


class ReLU(_PlainActivation):
    """`functional.relu` as a layer."""

    def forward(self, x: Tensor) -> Tensor:
        return _C.relu(x)


class ReLU6(_PlainActivation):
    """`functional.relu6` as a layer."""

    def forward(self, x: Tensor) -> Tensor:
        return F.relu6(x)


class Sigmoid(_PlainActivation):
    """`functional.sigmoid` as a layer."""

    def forward(self, x: Tensor) -> Tensor:
        return F.sigmoid(x)


class LogSigmoid(_PlainActivation):
    """`functional.log_sigmoid` as a layer."""

    def forward(self, x: Tensor) -> Tensor:
        return F.log_sigmoid(x)


class Hardsigmoid(_PlainActivation):
    """`functional.hardsigmoid` as a layer."""

    def forward(self, x: Tensor) -> Tensor:
        return F.hardsigmoid(x)


class Tanh(_PlainActivation):
    """`functional.tanh` as a layer."""

    def forward(self, x: Tensor) -> Tensor:
        return F.tanh(x)


class Tanhshrink(_PlainActivation):
    """`functional.tanhshrink` as a layer."""

    def forward(self, x: Tensor) -> Tensor:
        return F.tanhshrink(x)


class Softsign(_PlainActivation):
    """`functional.softsign` as a layer."""

    def forward(self, x: Tensor) -> Tensor:
        return F.softsign(x)


class Swish(_PlainActivation):
    """`functional.swish` as a layer."""

    def forward(self, x: Tensor) -> Tensor:
        return F.swish(x)


class Hardswish(_PlainActivation):
    """`functional.hardswish` as a layer."""

    def forward(self, x: Tensor) -> Tensor:
        return F.hardswish(x)


class Mish(_PlainActivation):
    """`functional.mish` as a layer."""

    def forward(self, x: Tensor) -> Tensor:
        return F.mish(x)


class Silu(_Activation):
    """`functional.silu` as a layer."""

    def __init__(self, inplace: bool = False, name: str | None = None) -> None:
        super().__init__(name, inplace=inplace)

    def forward(self, x: Tensor) -> Tensor:
        return F.silu(x, self._inplace)


class GELU(_Activation):
    """`functional.gelu` as a layer."""

    def __init__(self, approximate: bool | str = False, name: str | None = None) -> None:
        super().__init__(name, approximate=approximate)

    def forward(self, x: Tensor) -> Tensor:
        return F.gelu(x, self._approximate)


class LeakyReLU(_Activation):
    """`functional.leaky_relu` as a layer."""

    def __init__(self, negative_slope: float = 0.01, name: str | None = None) -> None:
        super().__init__(name, negative_slope=negative_slope)

    def forward(self, x: Tensor) -> Tensor:
        return F.leaky_relu(x, self._negative_slope)


class ELU(_Activation):
    """`functional.elu` as a layer."""

    def __init__(self, alpha: float = 1.0, name: str | None = None) -> None:
        super().__init__(name, alpha=alpha)

    def forward(self, x: Tensor) -> Tensor:
        return F.elu(x, self._alpha)


class CELU(_Activation):
    """`functional.celu` as a layer."""

    def __init__(self, alpha: float = 1.0, name: str | None = None) -> None:
        super().__init__(name, alpha=alpha)

    def forward(self, x: Tensor) -> Tensor:
        return F.celu(x, self._alpha)


class SELU(_Activation):
    """`functional.selu` as a layer."""

    def __init__(
        self,
        scale: float = 1.0507009873554805,
        alpha: float = 1.6732632423543772,
        name: str | None = None,
    ) -> None:
        super().__init__(name, scale=scale, alpha=alpha)

    def forward(self, x: Tensor) -> Tensor:
        return F.selu(x, self._scale, self._alpha)


class ThresholdedReLU(_Activation):
    """`functional.thresholded_relu` as a layer."""

    def __init__(self, threshold: float = 1.0, value: float = 0.0, name: str | None = None) -> None:
        super().__init__(name, threshold=threshold, value=value)

    def forward(self, x: Tensor) -> Tensor:
        return F.thresholded_relu(x, self._threshold, self._value)


class Hardtanh(_Activation):
    """`functional.hardtanh` as a layer."""

    def __init__(self, min: float = -1.0, max: float = 1.0, name: str | None = None) -> None:
        super().__init__(name, min=min, max=max)

    def forward(self, x: Tensor) -> Tensor:
        return F.hardtanh(x, self._min, self._max)


class Hardshrink(_Activation):
    """`functional.hardshrink` as a layer."""

    @aliases(lambd="threshold")
    def __init__(self, threshold: float = 0.5, name: str | None = None) -> None:
        super().__init__(name, threshold=threshold)

    def forward(self, x: Tensor) -> Tensor:
        return F.hardshrink(x, self._threshold)


class Softshrink(_Activation):
    """`functional.softshrink` as a layer."""

    @aliases(lambd="threshold")
    def __init__(self, threshold: float = 0.5, name: str | None = None) -> None:
        super().__init__(name, threshold=threshold)

    def forward(self, x: Tensor) -> Tensor:
        return F.softshrink(x, self._threshold)


class Softplus(_Activation):
    """`functional.softplus` as a layer."""

    def __init__(self, beta: float = 1, threshold: float = 20, name: str | None = None) -> None:
        super().__init__(name, beta=beta, threshold=threshold)

    def forward(self, x: Tensor) -> Tensor:
        return F.softplus(x, self._beta, self._threshold)


class Softmax(_Activation):
    """`functional.softmax` as a layer."""

    def __init__(self, axis: int = -1, name: str | None = None) -> None:
        super().__init__(name, axis=axis)

    def forward(self, x: Tensor) -> Tensor:
        return F.softmax(x, self._axis)


class LogSoftmax(_Activation):
    """`functional.log_softmax` as a layer."""

    def __init__(self, axis: int = -1, name: str | None = None) -> None:
        super().__init__(name, axis=axis)

    def forward(self, x: Tensor) -> Tensor:
        return F.log_softmax(x, self._axis)


class GLU(_Activation):
    """`functional.glu` as a layer."""

    @aliases(dim="axis")
    def __init__(self, axis: int = -1, name: str | None = None) -> None:
        super().__init__(name, axis=axis)

    def forward(self, x: Tensor) -> Tensor:
        return F.glu(x, self._axis)


class Maxout(_Activation):
    """`functional.maxout` as a layer."""

    def __init__(self, groups: int, axis: int = 1, name: str | None = None) -> None:
        super().__init__(name, groups=groups, axis=axis)

    def forward(self, x: Tensor) -> Tensor:
        return F.maxout(x, self._groups, self._axis)


class Softmax2D(_PlainActivation):
    """Softmax over the channels of [batch, channels, height, width], with or without the batch."""

    def forward(self, x: Tensor) -> Tensor:
        if x.ndim not in (3, 4):
            raise AssertionError(f"Softmax2D: expected 3D or 4D input, but got {x.ndim}D")
        return F.softmax(x, -3)


class RReLU(_Activation):
    """A leaky ReLU whose slopes are random in training, and their mean otherwise."""

    def __init__(self, lower: float = 1 / 8, upper: float = 1 / 3, name: str | None = None) -> None:
        super().__init__(name, lower=lower, upper=upper)

    def forward(self, x: Tensor) -> Tensor:
        return F.rrelu(x, self._lower, self._upper, self.training)

    def extra_repr(self) -> str:
        bounds = {"lower": self._lower, "upper": self._upper}
        return describe(**bounds, training=self.training, dtype=self._dtype, name=self._name)


class PReLU(_Activation):
    """A leaky ReLU that learns one slope, or one for each channel."""

    def __init__(
        self,
        num_parameters: int = 1,
        init: float = 0.25,
        weight_attr: ParamAttrLike = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(
            name,
            num_parameters=num_parameters,
            data_format=data_format,
            init=init,
            dtype=get_default_dtype(),
        )
        self._weight = self.create_parameter(
            [num_parameters], weight_attr, default_initializer=Constant(init)
        )

    def forward(self, x: Tensor) -> Tensor:
        return F.prelu(x, self._weight, self._data_format)
