"""The layer classes of Paddle 1.8. `act` is the name of an activation, such as "relu"."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from paddle._C import Tensor
from paddle._earlier import SERVERS, retired_names, unsupported
from paddle._errors import invalid_argument
from paddle._lists import as_list
from paddle.fluid import layers
from paddle.fluid._activations import activate
from paddle.fluid.dygraph.layers import Layer
from paddle.fluid.layers.nn import check_pooling
from paddle.framework.param_attr import ParamAttr, ParamAttrLike
from paddle.nn import functional as F
from paddle.nn.functional._window import Padding, Sizes, per_axis
from paddle.nn.initializer import Constant, Normal

__all__ = ["BatchNorm", "Conv2D", "Dropout", "Embedding", "LayerNorm", "Linear", "Pool2D"]


class _BuiltIn(Layer):
    # The classes of `fluid.imperative` set this before they initialise these.
    _name_scope: str | None = None

    def __init__(self, first_argument: Any, dtype: Any = "float32") -> None:
        if isinstance(first_argument, str):
            raise TypeError(
                f"{type(self).__name__}: since Paddle 1.7 layers take no name scope, but got "
                f"{first_argument!r}; drop it, or use the class of fluid.imperative"
            )
        super().__init__(self._name_scope, dtype or "float32")

    def _weight(self, shape: Sequence[int], attr: ParamAttrLike, initializer: Any = None) -> Any:
        options = {"dtype": self._dtype, "default_initializer": initializer}
        return self.create_parameter(shape=shape, attr=attr, **options)

    def _bias(self, shape: Sequence[int], attr: ParamAttrLike) -> Any:
        return self.create_parameter(shape=shape, attr=attr, dtype=self._dtype, is_bias=True)


class Linear(_BuiltIn):
    """`act(input @ weight + bias)`."""

    def __init__(
        self,
        input_dim: int,
        output_dim: int,
        param_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        act: str | None = None,
        dtype: Any = "float32",
    ) -> None:
        super().__init__(input_dim, dtype)
        self._act = act
        self.weight = self._weight([input_dim, output_dim], param_attr)
        self.bias = self._bias([output_dim], bias_attr)

    def forward(self, input: Tensor) -> Tensor:
        return activate(F.linear(input, self.weight, self.bias), self._act)


class Conv2D(_BuiltIn):
    """A 2-D convolution of channels-first images, then `act`."""

    def __init__(
        self,
        num_channels: int,
        num_filters: int,
        filter_size: Sizes,
        stride: Sizes = 1,
        padding: Padding = 0,
        dilation: Sizes = 1,
        groups: int | None = None,
        param_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        use_cudnn: bool = True,
        act: str | None = None,
        dtype: Any = "float32",
    ) -> None:
        super().__init__(num_channels, dtype)
        groups = 1 if groups is None else groups
        if groups <= 0 or num_channels % groups:
            raise invalid_argument("Conv2D", f"{groups} groups must divide {num_channels} channels")
        self._settings, self._act = (stride, padding, dilation, groups), act
        window = per_axis("Conv2D", "filter_size", filter_size, 2)
        initializer = Normal(0.0, math.sqrt(2 / max(num_channels * math.prod(window), 1)))
        shape = [num_filters, num_channels // groups, *window]
        self.weight = self._weight(shape, param_attr, initializer)
        self.bias = self._bias([num_filters], bias_attr)

    def forward(self, input: Tensor) -> Tensor:
        return activate(F.conv2d(input, self.weight, self.bias, *self._settings), self._act)


class Pool2D(_BuiltIn):
    """`fluid.layers.pool2d`."""

    def __init__(
        self,
        pool_size: Sizes = -1,
        pool_type: str = "max",
        pool_stride: Sizes = 1,
        pool_padding: Padding = 0,
        global_pooling: bool = False,
        use_cudnn: bool = True,
        ceil_mode: bool = False,
        exclusive: bool = True,
    ) -> None:
        super().__init__(pool_size)
        check_pooling("Pool2D", pool_size, pool_type, global_pooling)
        self._window = pool_size, pool_type, pool_stride, pool_padding, global_pooling
        self._ceil_mode, self._exclusive = ceil_mode, exclusive

    def forward(self, input: Tensor) -> Tensor:
        options: Any = {"ceil_mode": self._ceil_mode, "exclusive": self._exclusive}
        return layers.pool2d(input, *self._window, **options)


class BatchNorm(_BuiltIn):
    """Normalises each channel, by the batch's statistics in training and else the running ones."""

    def __init__(
        self,
        num_channels: int,
        act: str | None = None,
        is_test: bool = False,
        momentum: float = 0.9,
        epsilon: float = 1e-05,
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
        super().__init__(num_channels, dtype)
        self._act, self._settings = act, (momentum, epsilon, data_layout)
        self._is_test, self._is_frozen = is_test, use_global_stats
        self._trainable_statistics = trainable_statistics
        shape = [num_channels]
        self.weight = self._weight(shape, param_attr, Constant(1.0))
        self.bias = self._bias(shape, bias_attr)
        fixed: Any = {"trainable": False, "do_model_average": do_model_average_for_mean_and_var}
        self._mean = self._weight(shape, ParamAttr(moving_mean_name, Constant(0.0), **fixed))
        self._variance = self._weight(
            shape, ParamAttr(moving_variance_name, Constant(1.0), **fixed)
        )

    def forward(self, input: Tensor) -> Tensor:
        by_batch = (self.training and not self._is_test) or self._trainable_statistics
        state = self._mean, self._variance, self.weight, self.bias
        result = F.batch_norm(input, *state, by_batch and not self._is_frozen, *self._settings)
        return activate(result, self._act)


class Embedding(_BuiltIn):
    """The rows that the input names, of a table whose shape is `size`."""

    def __init__(
        self,
        size: Sequence[int],
        is_sparse: bool = False,
        is_distributed: bool = False,
        padding_idx: int | None = None,
        param_attr: ParamAttrLike = None,
        dtype: Any = "float32",
    ) -> None:
        super().__init__(size, dtype)
        if is_distributed:
            raise unsupported("Embedding(is_distributed=True)", SERVERS)
        self._is_sparse, self._padding_idx = is_sparse, padding_idx
        self.weight = self._weight(size, param_attr)

    def forward(self, input: Tensor) -> Tensor:
        return F.embedding(input, self.weight, self._padding_idx, sparse=self._is_sparse)


class LayerNorm(_BuiltIn):
    """Normalises over the last axes, whose sizes are `normalized_shape`."""

    def __init__(
        self,
        normalized_shape: int | Sequence[int],
        scale: bool = True,
        shift: bool = True,
        epsilon: float = 1e-05,
        param_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        act: str | None = None,
        dtype: Any = "float32",
    ) -> None:
        super().__init__(normalized_shape, dtype)
        self._shape = as_list(normalized_shape)
        self._epsilon, self._act = epsilon, act
        size = [math.prod(self._shape)]
        self.weight = self._weight(size, param_attr if scale else False, Constant(1.0))
        self.bias = self._bias(size, bias_attr if shift else False)

    def forward(self, input: Tensor) -> Tensor:
        result = F.layer_norm(input, self._shape, self.weight, self.bias, self._epsilon)
        return activate(result, self._act)


class Dropout(_BuiltIn):
    """`fluid.layers.dropout`."""

    def __init__(
        self,
        p: float = 0.5,
        seed: int | None = None,
        dropout_implementation: str = "downgrade_in_infer",
        is_test: bool = False,
    ) -> None:
        super().__init__(p)
        self._settings = p, is_test, seed, None, dropout_implementation

    def forward(self, input: Tensor) -> Tensor:
        return layers.dropout(input, *self._settings)


__getattr__ = retired_names(__name__, "paddle.nn")
