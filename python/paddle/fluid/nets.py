"""Common runs of layers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddle._C import Tensor
from paddle._earlier import per_layer, retired_names
from paddle.fluid import layers
from paddle.framework.param_attr import ParamAttrLike
from paddle.nn.functional._window import Padding, Sizes

__all__ = ["glu", "img_conv_group", "simple_img_conv_pool"]


def simple_img_conv_pool(
    input: Tensor,
    num_filters: int,
    filter_size: Sizes,
    pool_size: Sizes,
    pool_stride: Sizes,
    pool_padding: Padding = 0,
    pool_type: str = "max",
    global_pooling: bool = False,
    conv_stride: Sizes = 1,
    conv_padding: Padding = 0,
    conv_dilation: Sizes = 1,
    conv_groups: int = 1,
    param_attr: ParamAttrLike = None,
    bias_attr: ParamAttrLike = None,
    act: str | None = None,
    use_cudnn: bool = True,
) -> Tensor:
    """`conv2d`, then `pool2d`."""
    window = filter_size, conv_stride, conv_padding, conv_dilation
    x = layers.conv2d(input, num_filters, *window, conv_groups, param_attr, bias_attr, act=act)
    return layers.pool2d(x, pool_size, pool_type, pool_stride, pool_padding, global_pooling)


def img_conv_group(
    input: Tensor,
    conv_num_filter: Sequence[int],
    pool_size: Sizes,
    conv_padding: Any = 1,
    conv_filter_size: Any = 3,
    conv_act: str | None = None,
    param_attr: ParamAttrLike = None,
    conv_with_batchnorm: Any = False,
    conv_batchnorm_drop_rate: Any = 0.0,
    pool_stride: Sizes = 1,
    pool_type: str = "max",
    use_cudnn: bool = True,
) -> Tensor:
    """A convolution for each entry of `conv_num_filter`, then one pooling.

    The other settings of the convolutions are one value for all, or a list with one for each.
    """
    settings = conv_padding, conv_filter_size, param_attr, conv_with_batchnorm
    x = input
    for filters, padding, size, attr, normalised, drop_rate in per_layer(
        "img_conv_group", conv_num_filter, *settings, conv_batchnorm_drop_rate
    ):
        act = None if normalised else conv_act
        x = layers.conv2d(x, filters, size, padding=padding, param_attr=attr, act=act)
        if normalised:
            x = layers.dropout(layers.batch_norm(x, conv_act), drop_rate)
    return layers.pool2d(x, pool_size, pool_type, pool_stride)


def glu(input: Tensor, dim: int = -1) -> Tensor:
    """The first half along `dim`, times the sigmoid of the second."""
    values, gates = layers.split(input, 2, dim)
    return values * layers.sigmoid(gates)


__getattr__ = retired_names(__name__, "paddle.nn")
