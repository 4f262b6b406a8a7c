"""The layers that read a flat sample as an image. Their pairs of sizes are (x, y)."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from paddle._earlier import unsupported
from paddle._errors import invalid_argument, wrong_type
from paddle._lists import as_list
from paddle.v2 import activation, pooling
from paddle.v2.attr import Extra, Param
from paddle.v2.config_base import Layer, default_name, positive

Pair = int | Sequence[int]


def _geometry(op: str, source: Layer, channels: Any) -> tuple[int, int, int]:
    """The channels, height and width of the images in `source`."""
    if not (channels := channels or source.num_filters):
        raise invalid_argument(op, f"needs num_channels, since {source} does not tell them")
    channels = positive(op, "num_channels", channels)
    pixels = source.size // channels
    width = source.width or math.isqrt(pixels)
    height = source.height or (pixels // width if width else 0)
    if channels * height * width != source.size:
        raise invalid_argument(
            op,
            f"{source} is not {channels} channels of {height} x {width}; check num_channels, "
            "or give the data layer a height and a width",
        )
    return channels, height, width


def _pair(op: str, what: str, x: Pair, y: int | None) -> tuple[int, int]:
    values = as_list(x) if y is None else [x, y]
    if len(values) not in (1, 2):
        raise invalid_argument(op, f"{what} must be a size or an (x, y) pair, but got {x}")
    sizes = [0 if what == "padding" and size == 0 else positive(op, what, size) for size in values]
    return sizes[0], sizes[-1]


def _window_count(op: str, size: int, window: int, stride: int, padding: int, ceil: bool) -> int:
    slack = size + 2 * padding - window + (stride - 1 if ceil else 0)
    if slack < 0:
        raise invalid_argument(op, f"a window of {window} exceeds the padded size of {size} pixels")
    return slack // stride + 1


def _finish_images(layer: Layer, channels: int, height: int, width: int) -> Layer:
    layer.set_image(channels, height, width)
    layer.resize(channels * height * width)
    return layer.finish()


def img_conv(
    input: Layer,
    filter_size: Pair,
    num_filters: int,
    name: str | None = None,
    num_channels: int | None = None,
    act: activation.Base | None = None,
    groups: int = 1,
    stride: Pair = 1,
    padding: Pair = 0,
    dilation: Pair = 1,
    bias_attr: Param | bool | None = None,
    param_attr: Param | None = None,
    shared_biases: bool = True,
    layer_attr: Extra | None = None,
    filter_size_y: int | None = None,
    stride_y: int | None = None,
    padding_y: int | None = None,
    dilation_y: int | None = None,
    trans: bool = False,
    layer_type: str | None = None,
) -> Layer:
    """A 2-D convolution, transposed if `trans`. `act` defaults to ReLU."""
    op = default_name(name, "conv")
    kinds = ("exconvt", "cudnn_convt") if trans else ("exconv", "cudnn_conv")
    if layer_type not in (None, *kinds):
        raise invalid_argument(op, f"layer_type must be one of {kinds}, but got {layer_type!r}")
    layer = Layer(op, kinds[0], act or activation.Relu(), layer_attr)
    conv = layer.connect(input).conv_conf
    channels, height, width = _geometry(op, input, num_channels)
    filters, groups = positive(op, "num_filters", num_filters), positive(op, "groups", groups)
    if channels % groups or filters % groups:
        raise invalid_argument(op, f"{groups} groups must divide both {channels} and {filters}")
    conv.filter_size, conv.filter_size_y = _pair(op, "filter_size", filter_size, filter_size_y)
    conv.stride, conv.stride_y = _pair(op, "stride", stride, stride_y)
    conv.padding, conv.padding_y = _pair(op, "padding", padding, padding_y)
    conv.dilation, conv.dilation_y = _pair(op, "dilation", dilation, dilation_y)
    conv.channels, conv.groups, conv.caffe_mode = channels, groups, True
    conv.filter_channels = (filters if trans else channels) // groups

    def output(size: int, taps: int, step: int, pad: int, spacing: int) -> int:
        window = (taps - 1) * spacing + 1
        if trans:
            return positive(op, "the output size", (size - 1) * step + window - 2 * pad)
        return _window_count(op, size, window, step, pad, ceil=False)

    across = output(width, conv.filter_size, conv.stride, conv.padding, conv.dilation)
    down = output(height, conv.filter_size_y, conv.stride_y, conv.padding_y, conv.dilation_y)
    # A transposed convolution is described by the convolution that it undoes.
    sides = (across, down, width, height) if trans else (width, height, across, down)
    conv.img_size, conv.img_size_y, conv.output_x, conv.output_y = sides

    param_attr = Param() if param_attr is None else param_attr
    count = filters * channels // groups * conv.filter_size * conv.filter_size_y
    layer.add_weight(_with_std(param_attr, math.sqrt(2 / (conv.filter_size**2 * channels))), count)
    layer.add_bias(bias_attr, [filters if shared_biases else filters * down * across, 1])
    layer.config.num_filters, layer.config.shared_biases = filters, shared_biases
    return _finish_images(layer, filters, down, across)


def _with_std(attr: Param, std: float) -> Param:
    """`attr`, with `std` in place of the usual default."""
    if not isinstance(attr, Param) or not attr.attr.get("initial_smart"):
        return attr
    result = Param(initializer=attr.initializer)
    result.attr = attr.attr | {"initial_smart": False, "initial_std": std}
    return result


def img_pool(
    input: Layer,
    pool_size: int,
    name: str | None = None,
    num_channels: int | None = None,
    pool_type: pooling.BasePool | None = None,
    stride: int = 1,
    padding: int = 0,
    layer_attr: Extra | None = None,
    pool_size_y: int | None = None,
    stride_y: int | None = None,
    padding_y: int | None = None,
    ceil_mode: bool = True,
    exclude_mode: bool | None = None,
) -> Layer:
    """The maximum or the mean of each window. By default, partial windows at the end count."""
    op = default_name(name, "pool")
    pool_type = pool_type or pooling.Max()
    if not isinstance(pool_type, pooling.BasePool):
        raise wrong_type(op, "pool_type", "pooling.Max() or pooling.Avg()", pool_type)
    layer = Layer(op, "pool", None, layer_attr)
    pool = layer.connect(input).pool_conf
    pool.pool_type = f"{pool_type.name}-projection"
    pool.channels, pool.img_size_y, pool.img_size = _geometry(op, input, num_channels)
    pool.size_x, pool.size_y = _pair(op, "pool_size", pool_size, pool_size_y)
    pool.stride, pool.stride_y = _pair(op, "stride", stride, stride_y)
    pool.padding, pool.padding_y = _pair(op, "padding", padding, padding_y)
    across = pool.img_size, pool.size_x, pool.stride, pool.padding
    down = pool.img_size_y, pool.size_y, pool.stride_y, pool.padding_y
    pool.output_x, pool.output_y = (_window_count(op, *axis, ceil_mode) for axis in (across, down))
    if exclude_mode is not None:
        pool.exclude_mode = exclude_mode
    return _finish_images(layer, pool.channels, pool.output_y, pool.output_x)


def batch_norm(
    input: Layer,
    act: activation.Base | None = None,
    name: str | None = None,
    img3D: bool = False,
    num_channels: int | None = None,
    bias_attr: Param | bool | None = None,
    param_attr: Param | None = None,
    layer_attr: Extra | None = None,
    batch_norm_type: str | None = None,
    epsilon: float = 1e-5,
    moving_average_fraction: float = 0.9,
    use_global_stats: bool | None = None,
    mean_var_names: Sequence[str] | None = None,
) -> Layer:
    """Normalises each channel. Testing uses running statistics, unless not `use_global_stats`.

    `act` defaults to ReLU. Every `batch_norm_type` gives the same result.
    """
    if img3D:
        raise unsupported("batch_norm(img3D)", "for volumes, use paddle.nn.BatchNorm3D")
    op = default_name(name, "batch_norm")
    layer = Layer(op, "batch_norm", act or activation.Relu(), layer_attr)
    image = layer.connect(input).image_conf
    channels, height, width = _geometry(op, input, num_channels or input.num_filters or input.size)
    image.channels, image.img_size_y, image.img_size = channels, height, width
    layer.add_weight(param_attr or Param(initial_mean=1.0, initial_std=0.0), channels)
    if mean_var_names is not None and len(mean_var_names) != 2:
        raise invalid_argument(op, f"mean_var_names must be two names, but got {mean_var_names}")
    for statistic in mean_var_names or (None, None):
        attr = Param(statistic, is_static=True, initial_mean=0.0, initial_std=0.0)
        attr.attr["is_shared"] = True
        layer.connect(input)
        layer.add_weight(attr, channels, [1, channels])
    layer.add_bias(bias_attr, [1, channels])
    layer.config.epsilon, layer.config.moving_average_fraction = epsilon, moving_average_fraction
    if use_global_stats is not None:
        layer.config.use_global_stats = use_global_stats
    return _finish_images(layer, channels, height, width)
