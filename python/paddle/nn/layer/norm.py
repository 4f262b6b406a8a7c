"""Normalisation layers."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable, Sequence
from typing import Any

from paddle._aliases import aliases
from paddle._C import Tensor
from paddle._job import rank_and_size
from paddle.framework.dtype import HALVES, get_default_dtype, to_dtype
from paddle.framework.param_attr import ParamAttr, ParamAttrLike
from paddle.nn import functional as F
from paddle.nn.functional._arguments import ANY_FORMAT
from paddle.nn.functional._spectral import power_iteration, spectrally_normalized
from paddle.nn.functional._window import Sizes
from paddle.nn.initializer import Constant, Normal
from paddle.nn.layer._options import check_rank, describe, one_of
from paddle.nn.layer.layers import Layer


def _scale_and_shift(
    layer: Layer,
    size: int,
    weight_attr: ParamAttrLike,
    bias_attr: ParamAttrLike,
    device: Any = None,
) -> tuple[Any, Any]:
    """The learnt scale, starting at 1, and shift, starting at 0. Either may be None."""
    return (
        layer.create_parameter([size], weight_attr, layer._dtype, False, Constant(1.0), device),
        layer.create_parameter([size], bias_attr, layer._dtype, True, None, device),
    )


class _RunningStatistics(Layer):
    """Batch normalisation's state. The statistics are frozen parameters, as checkpoints expect."""

    _prefers_float32 = True

    def __init__(
        self,
        size: int,
        weight_attr: ParamAttrLike,
        bias_attr: ParamAttrLike,
        dtype: Any,
        mean_name: str | None,
        variance_name: str | None,
    ) -> None:
        super().__init__(dtype="float32" if to_dtype(dtype) in HALVES else dtype)
        self.weight, self.bias = _scale_and_shift(self, size, weight_attr, bias_attr)
        self._mean = self._frozen(size, 0.0, mean_name)
        self._variance = self._frozen(size, 1.0, variance_name)

    def _frozen(
        self, size: int, value: float, name: str | None = None, is_bias: bool = False
    ) -> Any:
        attr = ParamAttr(name, Constant(value), trainable=False)
        return self.create_parameter([size], attr, self._dtype, is_bias)


class BatchNorm(_RunningStatistics):
    """The older interface: input of any rank, and an optional activation named by `act`."""

    def __init__(
        self,
        num_channels: int,
        act: str | None = None,
        is_test: bool = False,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        param_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        dtype: Any = "float32",
        data_layout: str = "NCHW",
        in_place: bool = False,
        moving_mean_name: str | None = None,
        moving_variance_name: str | None = None,
        do_model_average_for_mean_and_var: bool = True,
        use_global_stats: bool = False,
        trainable_statistics: bool = False,
    ) -> None:
        super().__init__(
            num_channels, param_attr, bias_attr, dtype, moving_mean_name, moving_variance_name
        )
        for statistic in (self._mean, self._variance):
            statistic.do_model_average = do_model_average_for_mean_and_var
        self.training = not is_test
        self._act = act
        self._momentum = momentum
        self._epsilon = epsilon
        self._data_layout = data_layout
        self._use_global_stats = use_global_stats
        self._trainable_statistics = trainable_statistics

    def forward(self, input: Tensor) -> Tensor:
        training = (self.training or self._trainable_statistics) and not self._use_global_stats
        output = F.batch_norm(
            input,
            self._mean,
            self._variance,
            self.weight,
            self.bias,
            training,
            self._momentum,
            self._epsilon,
            self._data_layout,
        )
        return output if self._act is None else getattr(F, self._act)(output)


class _BatchNormBase(_RunningStatistics):
    """Normalises each channel by the batch's statistics in training, and by running ones after.

    `use_global_stats` makes that choice whatever the mode: True for the running statistics.
    """

    _ranks: tuple[int, ...] = (2, 3, 4, 5)
    _formats: tuple[str, ...] = tuple(ANY_FORMAT)

    def __init__(
        self,
        num_features: int,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str = "NCHW",
        use_global_stats: bool | None = None,
        name: str | None = None,
    ) -> None:
        names = (f"{name}_mean", f"{name}_variance") if name else (None, None)
        super().__init__(num_features, weight_attr, bias_attr, get_default_dtype(), *names)
        self._num_features = num_features
        self._momentum = momentum
        self._epsilon = epsilon
        self._weight_attr = weight_attr
        self._bias_attr = bias_attr
        self._data_format = one_of(self, "data_format", data_format, self._formats)
        self._use_global_stats = use_global_stats
        self._name = name

    def _check_input_dim(self, input: Tensor) -> None:
        check_rank(self, input.ndim, self._ranks)

    def forward(self, input: Tensor) -> Tensor:
        self._check_input_dim(input)
        return F.batch_norm(
            input,
            self._mean,
            self._variance,
            self.weight,
            self.bias,
            self.training,
            self._momentum,
            self._epsilon,
            self._data_format,
            self._use_global_stats,
        )

    def extra_repr(self) -> str:
        layout = {} if self._data_format == "NCHW" else {"data_format": self._data_format}
        return describe(
            num_features=self._num_features,
            momentum=self._momentum,
            epsilon=self._epsilon,
            **layout,
            name=self._name,
        )


class BatchNorm1D(_BatchNormBase):
    """Normalises each channel over a batch of sequences, and keeps running statistics."""

    _ranks = (2, 3)
    _formats = ("NC", "NCL", "NLC", "NCHW", "NHWC")

    def __init__(
        self,
        num_features: int,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str = "NCL",
        use_global_stats: bool | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(
            num_features,
            momentum,
            epsilon,
            weight_attr,
            bias_attr,
            data_format,
            use_global_stats,
            name,
        )


class BatchNorm2D(_BatchNormBase):
    """Normalises each channel over a batch of images, and keeps running statistics."""

    _ranks = (4,)
    _formats = ("NCHW", "NHWC")


class BatchNorm3D(_BatchNormBase):
    """Normalises each channel over a batch of volumes, and keeps running statistics."""

    _ranks = (5,)
    _formats = ("NCDHW", "NDHWC", "NCHW", "NHWC")

    def __init__(
        self,
        num_features: int,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str = "NCDHW",
        use_global_stats: bool | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(
            num_features,
            momentum,
            epsilon,
            weight_attr,
            bias_attr,
            data_format,
            use_global_stats,
            name,
        )


class SyncBatchNorm(_BatchNormBase):
    """Batch normalisation over the batches of all ranks, which must all call it in training."""

    def __init__(
        self,
        num_features: int,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(
            num_features, momentum, epsilon, weight_attr, bias_attr, data_format, None, name
        )
        if weight_attr is False:
            self.weight = self._frozen(num_features, 1.0)
        if bias_attr is False:
            self.bias = self._frozen(num_features, 0.0, is_bias=True)

    def forward(self, x: Tensor) -> Tensor:
        learns = self.training if self._use_global_stats is None else not self._use_global_stats
        if not learns or rank_and_size()[1] == 1:
            return super().forward(x)
        from paddle.distributed._sync_norm import sync_batch_norm

        self._check_input_dim(x)
        axis = 1 if self._data_format.startswith("NC") else x.ndim - 1
        running = self._mean, self._variance
        return sync_batch_norm(
            x, running, self.weight, self.bias, self._momentum, self._epsilon, axis
        )

    @classmethod
    def convert_sync_batchnorm(cls, layer: Layer) -> Layer:
        """Replaces each BatchNorm1D, 2D and 3D by a SyncBatchNorm with the same parameters."""
        result = layer
        if isinstance(layer, _BatchNormBase):
            result = cls(
                layer._num_features, layer._momentum, layer._epsilon, data_format=layer._data_format
            )
            for name in ("weight", "bias", "_mean", "_variance", "_use_global_stats", "training"):
                setattr(result, name, getattr(layer, name))
        for name, child in list(layer._sub_layers.items()):
            if child is not None:
                result.add_sublayer(name, cls.convert_sync_batchnorm(child))
        return result


class LayerNorm(Layer):
    """Normalises the trailing axes, which have `normalized_shape`. The parameters are flat."""

    @aliases(eps="epsilon")
    def __init__(
        self,
        normalized_shape: Sizes,
        epsilon: float = 1e-5,
        *,
        elementwise_affine: bool = True,
        bias: bool = True,
        device: Any = None,
        dtype: Any = None,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        name: str | None = None,
    ) -> None:
        super().__init__(dtype=dtype or get_default_dtype())
        shape = normalized_shape if isinstance(normalized_shape, Iterable) else [normalized_shape]
        self._normalized_shape = [operator.index(size) for size in shape]
        self._epsilon = epsilon
        self._weight_attr = weight_attr if elementwise_affine else False
        self._bias_attr = bias_attr if elementwise_affine and bias else False
        self.weight, self.bias = _scale_and_shift(
            self, math.prod(self._normalized_shape), self._weight_attr, self._bias_attr, device
        )

    def forward(self, input: Tensor) -> Tensor:
        return F.layer_norm(input, self._normalized_shape, self.weight, self.bias, self._epsilon)

    def extra_repr(self) -> str:
        return describe(normalized_shape=self._normalized_shape, epsilon=self._epsilon)


class GroupNorm(Layer):
    """Normalises each sample's channels in `num_groups` groups."""

    @aliases(eps="epsilon")
    def __init__(
        self,
        num_groups: int,
        num_channels: int,
        epsilon: float = 1e-5,
        *,
        affine: bool = True,
        device: Any = None,
        dtype: Any = None,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(dtype=dtype or get_default_dtype())
        self._num_groups = num_groups
        self._num_channels = num_channels
        self._epsilon = epsilon
        one_of(self, "data_format", data_format, ANY_FORMAT)
        self._data_format = "NCHW" if data_format.startswith("NC") else "NHWC"
        self._weight_attr = weight_attr if affine else False
        self._bias_attr = bias_attr if affine else False
        self.weight, self.bias = _scale_and_shift(
            self, num_channels, self._weight_attr, self._bias_attr, device
        )
        for parameter in self.parameters():
            if parameter.optimize_attr["learning_rate"] == 0:
                parameter.stop_gradient = True

    def forward(self, input: Tensor) -> Tensor:
        return F.group_norm(
            input, self._num_groups, self._epsilon, self.weight, self.bias, self._data_format
        )

    def extra_repr(self) -> str:
        return describe(
            num_groups=self._num_groups, num_channels=self._num_channels, epsilon=self._epsilon
        )


class _InstanceNormBase(Layer):
    """Normalises each channel of each sample. Without running statistics, `momentum` is idle."""

    _ranks: tuple[int, ...]

    def __init__(
        self,
        num_features: int,
        epsilon: float = 1e-5,
        momentum: float = 0.9,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(dtype=get_default_dtype())
        if (weight_attr is False) != (bias_attr is False):
            raise AssertionError(
                f"{type(self).__name__}: weight_attr and bias_attr must both be False, or neither"
            )
        self._num_features = num_features
        self._epsilon = epsilon
        self._momentum = momentum
        self._data_format = data_format
        self.scale, self.bias = _scale_and_shift(self, num_features, weight_attr, bias_attr)

    def forward(self, input: Tensor) -> Tensor:
        check_rank(self, input.ndim, self._ranks)
        return F.instance_norm(
            input,
            weight=self.scale,
            bias=self.bias,
            eps=self._epsilon,
            data_format=self._data_format,
        )

    def extra_repr(self) -> str:
        return describe(num_features=self._num_features, epsilon=self._epsilon)


class InstanceNorm1D(_InstanceNormBase):
    """Normalises each channel of each of the sequences by its own mean and variance."""

    _ranks = (2, 3)

    def __init__(
        self,
        num_features: int,
        epsilon: float = 1e-5,
        momentum: float = 0.9,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str = "NCL",
        name: str | None = None,
    ) -> None:
        super().__init__(num_features, epsilon, momentum, weight_attr, bias_attr, data_format, name)


class InstanceNorm2D(_InstanceNormBase):
    """Normalises each channel of each of the images by its own mean and variance."""

    _ranks = (4,)


class InstanceNorm3D(_InstanceNormBase):
    """Normalises each channel of each of the volumes by its own mean and variance."""

    _ranks = (5,)

    def __init__(
        self,
        num_features: int,
        epsilon: float = 1e-5,
        momentum: float = 0.9,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str = "NCDHW",
        name: str | None = None,
    ) -> None:
        super().__init__(num_features, epsilon, momentum, weight_attr, bias_attr, data_format, name)


class LocalResponseNorm(Layer):
    """Divides by (k + alpha * the mean square of `size` neighbouring channels) ** beta."""

    def __init__(
        self,
        size: int,
        alpha: float = 1e-4,
        beta: float = 0.75,
        k: float = 1.0,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__()
        self.size = size
        self.alpha = alpha
        self.beta = beta
        self.k = k
        self.data_format = data_format
        self.name = name

    def forward(self, input: Tensor) -> Tensor:
        return F.local_response_norm(
            input, self.size, self.alpha, self.beta, self.k, self.data_format
        )

    def extra_repr(self) -> str:
        layout = {} if self.data_format == "NCHW" else {"data_format": self.data_format}
        return describe(
            size=self.size, alpha=self.alpha, beta=self.beta, k=self.k, **layout, name=self.name
        )


class SpectralNorm(Layer):
    """Divides a weight by an estimate of its largest singular value, with axis `dim` as rows.

    Every call runs `power_iters` steps of the power method from the same frozen vectors.
    """

    def __init__(
        self,
        weight_shape: Sequence[int],
        dim: int = 0,
        power_iters: int = 1,
        eps: float = 1e-12,
        dtype: Any = "float32",
    ) -> None:
        super().__init__(dtype=dtype)
        shape = list(weight_shape)
        if not -len(shape) <= dim < len(shape) or min(shape) <= 0:
            raise AssertionError(f"SpectralNorm: a weight of {shape} has no rows along axis {dim}")
        self._weight_shape = shape
        self._dim = dim % len(shape)
        self._power_iters = power_iters
        self._epsilon = eps
        self.weight_u, self.weight_v = (
            self.create_parameter([size], ParamAttr(initializer=Normal(), trainable=False), dtype)
            for size in (shape[dim], math.prod(shape) // shape[dim])
        )

    def forward(self, x: Tensor) -> Tensor:
        vectors = self.weight_u, self.weight_v
        u, v = power_iteration(x, self._dim, *vectors, self._power_iters, self._epsilon)
        return spectrally_normalized(x, self._dim, u, v)
