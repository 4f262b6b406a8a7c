"""Common runs of layers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddle._earlier import per_layer, retired_names
from paddle.v2 import activation, layer
from paddle.v2.attr import Extra, Param
from paddle.v2.config_base import Layer, default_name
from paddle.v2.pooling import BasePool


def simple_img_conv_pool(
    input: Layer,
    filter_size: int,
    num_filters: int,
    pool_size: int,
    name: str | None = None,
    pool_type: BasePool | None = None,
    act: activation.Base | None = None,
    groups: int = 1,
    conv_stride: int = 1,
    conv_padding: int = 0,
    bias_attr: Param | bool | None = None,
    num_channel: int | None = None,
    param_attr: Param | None = None,
    shared_bias: bool = True,
    conv_layer_attr: Extra | None = None,
    pool_stride: int = 1,
    pool_padding: int = 0,
    pool_layer_attr: Extra | None = None,
) -> Layer:
    """The convolution `<name>_conv`, then the pooling `<name>_pool`."""
    name = default_name(name, "conv_pool")
    conv = layer.img_conv(
        input,
        filter_size,
        num_filters,
        f"{name}_conv",
        num_channel,
        act,
        groups,
        conv_stride,
        conv_padding,
        bias_attr=bias_attr,
        param_attr=param_attr,
        shared_biases=shared_bias,
        layer_attr=conv_layer_attr,
    )
    return layer.img_pool(
        conv, pool_size, f"{name}_pool", None, pool_type, pool_stride, pool_padding, pool_layer_attr
    )


def img_conv_group(
    input: Layer,
    conv_num_filter: Sequence[int],
    pool_size: int,
    num_channels: int | None = None,
    conv_padding: Any = 1,
    conv_filter_size: Any = 3,
    conv_act: Any = None,
    conv_with_batchnorm: Any = False,
    conv_batchnorm_drop_rate: Any = 0,
    pool_stride: int = 1,
    pool_type: BasePool | None = None,
    param_attr: Param | None = None,
) -> Layer:
    """A convolution for each entry of `conv_num_filter`, then one pooling.

    Each other `conv_*` argument is one value for all, or a list with one for each.
    """
    for filters, padding, size, act, normalised, drop_rate in per_layer(
        "img_conv_group",
        conv_num_filter,
        conv_padding,
        conv_filter_size,
        conv_act,
        conv_with_batchnorm,
        conv_batchnorm_drop_rate,
    ):
        input = layer.img_conv(
            input,
            size,
            filters,
            num_channels=num_channels,
            act=activation.Linear() if normalised else act,
            padding=padding,
            param_attr=param_attr,
        )
        if normalised:
            input = layer.batch_norm(input, act, layer_attr=Extra(drop_rate=drop_rate or None))
        num_channels = None
    return layer.img_pool(input, pool_size, pool_type=pool_type, stride=pool_stride)


__getattr__ = retired_names(__name__, "paddle.nn")
