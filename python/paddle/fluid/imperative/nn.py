"""The layer classes of early 2019: those of `fluid.dygraph`, with a name scope first."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle._earlier import retired_names
from paddle.fluid._activations import activate
from paddle.fluid.dygraph import nn as _dygraph
from paddle.fluid.imperative.layers import Layer
from paddle.fluid.layers.nn import without_last_axis
from paddle.framework.param_attr import ParamAttrLike
from paddle.nn.functional._window import Padding, Sizes
from paddle.nn.initializer import Constant

__all__ = ["FC", "BatchNorm", "Conv2D", "Embedding", "LayerNorm", "Pool2D"]


class FC(Layer):
    """A linear layer over the axes from `num_flatten_dims` on. The first call creates it."""

    def __init__(
        self,
        name_scope: str,
        size: int,
        param_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        num_flatten_dims: int = 1,
        dtype: Any = "float32",
        act: str | None = None,
    ) -> None:
        super().__init__(name_scope, dtype)
        self._size, self._axis, self._act = size, num_flatten_dims, act
        self._attrs = param_attr, bias_attr

    def _build_once(self, input: Tensor) -> None:
        shape = [math.prod(input.shape[self._axis :]), self._size]
        self._w = self.create_parameter(self._attrs[0], shape, self._dtype)
        self._b = self.create_parameter(self._attrs[1], [self._size], self._dtype, is_bias=True)

    def forward(self, input: Tensor) -> Tensor:
        return activate(_C.linear(_C.flatten(input, self._axis, -1), self._w, self._b), self._act)


class LayerNorm(Layer):
    """Normalises over the axes from `begin_norm_axis` on. The first call creates it."""

    def __init__(
        self,
        name_scope: str,
        scale: bool = True,
        shift: bool = True,
        begin_norm_axis: int = 1,
        epsilon: float = 1e-05,
        param_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        act: str | None = None,
    ) -> None:
        super().__init__(name_scope)
        self._axis, self._epsilon, self._act = begin_norm_axis, epsilon, act
        self._attrs = scale and param_attr, shift and bias_attr

    def _build_once(self, input: Tensor) -> None:
        layout = [math.prod(input.shape[self._axis :])], input.dtype
        self._scale_w = self.create_parameter(self._attrs[0], *layout, False, Constant(1.0))
        self._bias_w = self.create_parameter(self._attrs[1], *layout, True)

    def forward(self, input: Tensor) -> Tensor:
        result = _C.layer_norm(input, self._scale_w, self._bias_w, self._axis, self._epsilon)
        return activate(result, self._act)


class Conv2D(_dygraph.Conv2D, Layer):
    _filter_param = property(lambda self: self.weight)
    _bias_param = property(lambda self: self.bias)

    def __init__(
        self,
        name_scope: str,
        num_channels: int,
        num_filters: int,
        filter_size: Sizes,
        stride: Sizes = 1,
        padding: Padding = 0,
        dilation: Sizes = 1,
        groups: int | None = None,
        use_cudnn: bool = True,
        act: str | None = None,
        param_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        dtype: Any = "float32",
    ) -> None:
        self._name_scope = name_scope
        shape = num_channels, num_filters, filter_size, stride, padding, dilation, groups
        super().__init__(*shape, param_attr, bias_attr, use_cudnn, act, dtype)


class Pool2D(_dygraph.Pool2D, Layer):
    def __init__(
        self,
        name_scope: str,
        pool_size: Sizes = -1,
        pool_type: str = "max",
        pool_stride: Sizes = 1,
        pool_padding: Padding = 0,
        global_pooling: bool = False,
        use_cudnn: bool = True,
        ceil_mode: bool = False,
        exclusive: bool = True,
        dtype: Any = "float32",
    ) -> None:
        self._name_scope = name_scope
        window = pool_size, pool_type, pool_stride, pool_padding, global_pooling
        super().__init__(*window, use_cudnn, ceil_mode, exclusive)


class BatchNorm(_dygraph.BatchNorm, Layer):
    """After `num_channels`, it takes the arguments of `fluid.dygraph.BatchNorm`."""

    def __init__(self, name_scope: str, num_channels: int, *args: Any, **kwargs: Any) -> None:
        self._name_scope = name_scope
        super().__init__(num_channels, *args, **kwargs)


class Embedding(_dygraph.Embedding, Layer):
    """`fluid.dygraph.Embedding` of ids whose last axis has size 1, which the rows replace."""

    _w = property(lambda self: self.weight)

    def __init__(self, name_scope: str, size: Sequence[int], *args: Any, **kwargs: Any) -> None:
        self._name_scope = name_scope
        super().__init__(size, *args, **kwargs)

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(without_last_axis("embedding", input))


__getattr__ = retired_names(__name__, "paddle.nn")
