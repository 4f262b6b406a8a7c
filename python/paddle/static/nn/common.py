"""Layers as functions. Each call creates its own parameters, unless their names are taken."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import paddle
from paddle import _C
from paddle._C import Tensor
from paddle._errors import invalid_argument, wrong_type
from paddle._lists import as_list
from paddle.framework.dtype import HALVES, float32
from paddle.framework.param_attr import ParamAttr, ParamAttrLike
from paddle.framework.parameter import make_parameter
from paddle.nn import functional as F
from paddle.nn.functional._arguments import has_channels_last
from paddle.nn.functional._window import Padding, Sizes, explicit_padding, per_axis
from paddle.nn.initializer import Constant, Normal
from paddle.static.variable import written_shape
from paddle.tensor._support import named
from paddle.utils import unique_name


class _Builder:
    """Names and creates the parameters of one call."""

    def __init__(self, op: str, name: str | None, dtype: Any) -> None:
        self.op, self._dtype = op, dtype
        self._owner = name or unique_name.generate(op)

    def weight(self, shape: Sequence[int], attr: ParamAttrLike, initializer: Any = None) -> Any:
        return make_parameter(self._owner, shape, self._dtype, attr, False, initializer)

    def bias(self, shape: Sequence[int], attr: ParamAttrLike) -> Any:
        return make_parameter(self._owner, shape, self._dtype, attr, True, None)

    def known(self, x: Tensor, axes: slice) -> list[int]:
        """The sizes of `x` that a parameter's shape depends on."""
        shape = written_shape(x.shape)
        if not shape[axes] or -1 in shape[axes]:
            raise invalid_argument(
                self.op, f"its parameters' shape depends on sizes that {shape} does not give"
            )
        return shape[axes]

    def channels(self, x: Tensor, data_format: str) -> int:
        is_last = has_channels_last(self.op, data_format)
        return self.known(x, slice(-1, None) if is_last else slice(1, 2))[0]


def _builder(op: str, name: str | None, x: Tensor, in_float32: bool = False) -> _Builder:
    if not isinstance(x, Tensor):
        raise wrong_type(op, "the input", "a variable", x)
    return _Builder(op, name, float32 if in_float32 and x.dtype in HALVES else x.dtype)


_OPERATOR_NAMES = {
    "hard_shrink": "hardshrink",
    "hard_sigmoid": "hardsigmoid",
    "hard_swish": "hardswish",
    "logsigmoid": "log_sigmoid",
    "tanh_shrink": "tanhshrink",
}


def activate(x: Tensor, activation: str | None) -> Tensor:
    """Applies the function of `paddle.nn.functional`, or else of `paddle`, that has this name."""
    if activation is None:
        return x
    if not isinstance(activation, str):
        raise wrong_type("activation", "its name", "a string", activation)
    name = _OPERATOR_NAMES.get(activation, activation)
    if name in F.__all__:
        return getattr(F, name)(x)
    if name not in ("abs", "exp", "log", "sqrt", "square", "stanh"):
        raise invalid_argument("activation", f"paddle.nn.functional has no {activation!r}")
    return getattr(paddle, name)(x)


def fc(
    x: Tensor | Sequence[Tensor],
    size: int,
    num_flatten_dims: int = 1,
    weight_attr: ParamAttrLike = None,
    bias_attr: ParamAttrLike = None,
    activation: str | None = None,
    name: str | None = None,
) -> Tensor:
    """A linear layer over the axes from `num_flatten_dims` on. Several inputs are summed."""
    inputs = as_list(x)
    attrs = weight_attr if isinstance(weight_attr, (list, tuple)) else [weight_attr] * len(inputs)
    if not inputs or len(attrs) != len(inputs):
        raise invalid_argument("fc", f"got {len(attrs)} weight_attr for {len(inputs)} inputs")
    builder = _builder("fc", name, inputs[0])
    terms = []
    for item, attr in zip(inputs, attrs, strict=True):
        width = math.prod(builder.known(item, slice(num_flatten_dims, None)))
        terms.append((_C.flatten(item, num_flatten_dims, -1), builder.weight([width, size], attr)))
    result = _C.linear(*terms[0], builder.bias([size], bias_attr))
    for rows, weight in terms[1:]:
        result = result + _C.linear(rows, weight, None)
    return activate(result, activation)


def embedding(
    input: Tensor,
    size: Sequence[int],
    is_sparse: bool = False,
    is_distributed: bool = False,
    padding_idx: int | None = None,
    param_attr: ParamAttrLike = None,
    dtype: Any = "float32",
) -> Tensor:
    """The rows that `input` names, of a table whose shape is `size`."""
    table = _Builder("embedding", None, dtype).weight(size, param_attr)
    return F.embedding(input, table, padding_idx, sparse=is_sparse)


def bilinear_tensor_product(
    x: Tensor,
    y: Tensor,
    size: int,
    act: str | None = None,
    name: str | None = None,
    param_attr: ParamAttrLike = None,
    bias_attr: ParamAttrLike = None,
) -> Tensor:
    """out[n, k] = x[n] @ weight[k] @ y[n] + bias[k]."""
    builder = _builder("bilinear_tensor_product", name, x)
    widths = [*builder.known(x, slice(1, 2)), *builder.known(y, slice(1, 2))]
    weight = builder.weight([size, *widths], param_attr)
    return activate(F.bilinear(x, y, weight, builder.bias([1, size], bias_attr)), act)


def prelu(
    x: Tensor,
    mode: str,
    param_attr: ParamAttrLike = None,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """A leaky ReLU that learns one slope for "all", or one for each "channel" or "element"."""
    builder = _builder("prelu", name, x)
    if mode == "all":
        shape = [1]
    elif mode == "element":
        shape = [1, *builder.known(x, slice(1, None))]
    elif mode == "channel":
        shape = [1] * x.ndim
        shape[-1 if has_channels_last("prelu", data_format) else 1] = builder.channels(
            x, data_format
        )
    else:
        raise invalid_argument("prelu", f"mode must be all, channel or element, but got {mode!r}")
    slopes = builder.weight(shape, param_attr, Constant(0.25))
    return _C.leaky_relu(x, slopes if x.ndim else slopes[0])


# Convolution


def _per_group(op: str, channels: int, groups: int) -> int:
    if groups <= 0 or channels % groups:
        raise invalid_argument(op, f"{groups} groups do not divide {channels} channels")
    return channels // groups


def _convolution(op: str, rank: int, default_format: str) -> Any:
    def convolve(
        input: Tensor,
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
        name: str | None = None,
        data_format: str = default_format,
    ) -> Tensor:
        builder = _builder(op, name, input)
        groups = 1 if groups is None else groups
        channels = builder.channels(input, data_format)
        window = per_axis(op, "filter_size", filter_size, rank)
        deviation = math.sqrt(2 / max(channels * math.prod(window), 1))
        shape = [num_filters, _per_group(op, channels, groups), *window]
        weight = builder.weight(shape, param_attr, Normal(0.0, deviation))
        bias = builder.bias([num_filters], bias_attr)
        result = getattr(F, op)(input, weight, bias, stride, padding, dilation, groups, data_format)
        return activate(result, act)

    return named(convolve, op, f"`paddle.nn.functional.{op}` with filters and a bias of its own.")


def _window_for(
    op: str, sizes: Sequence[int], output_size: Any, stride: Sizes, padding: Any, dilation: Sizes
) -> list[int]:
    """The filter with which a transposed convolution gives `output_size`."""
    rank = len(sizes)
    before, after = padding
    columns = (
        sizes,
        per_axis(op, "output_size", output_size, rank),
        per_axis(op, "stride", stride, rank),
        [first + last for first, last in zip(before, after, strict=True)],
        per_axis(op, "dilation", dilation, rank),
    )
    return [
        (output - (size - 1) * step + pad - 1) // gap + 1
        for size, output, step, pad, gap in zip(*columns, strict=True)
    ]


def _transposed_convolution(op: str, rank: int, default_format: str) -> Any:
    def convolve(
        input: Tensor,
        num_filters: int,
        output_size: Sizes | None = None,
        filter_size: Sizes | None = None,
        padding: Padding = 0,
        stride: Sizes = 1,
        dilation: Sizes = 1,
        groups: int | None = None,
        param_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        use_cudnn: bool = True,
        act: str | None = None,
        name: str | None = None,
        data_format: str = default_format,
    ) -> Tensor:
        builder = _builder(op, name, input)
        groups = 1 if groups is None else groups
        if filter_size is None:
            if output_size is None:
                raise invalid_argument(op, "needs filter_size or output_size")
            is_last = has_channels_last(op, data_format)
            sizes = builder.known(input, slice(1, -1) if is_last else slice(2, None))
            pads = explicit_padding(op, 0 if isinstance(padding, str) else padding, rank, is_last)
            filter_size = _window_for(op, sizes, output_size, stride, pads, dilation)
        shape = [builder.channels(input, data_format), _per_group(op, num_filters, groups)]
        weight = builder.weight(
            [*shape, *per_axis(op, "filter_size", filter_size, rank)], param_attr
        )
        result = getattr(F, op)(
            input,
            weight,
            builder.bias([num_filters], bias_attr),
            stride,
            padding,
            dilation=dilation,
            groups=groups,
            output_size=output_size,
            data_format=data_format,
        )
        return activate(result, act)

    return named(convolve, op, f"`paddle.nn.functional.{op}` with filters and a bias of its own.")


conv2d = _convolution("conv2d", 2, "NCHW")
conv3d = _convolution("conv3d", 3, "NCDHW")
conv2d_transpose = _transposed_convolution("conv2d_transpose", 2, "NCHW")
conv3d_transpose = _transposed_convolution("conv3d_transpose", 3, "NCDHW")


# Normalisation


def _scale_and_shift(
    builder: _Builder, size: int, param_attr: ParamAttrLike, bias_attr: ParamAttrLike
) -> tuple[Any, Any]:
    return builder.weight([size], param_attr, Constant(1.0)), builder.bias([size], bias_attr)


def batch_norm(
    input: Tensor,
    act: str | None = None,
    is_test: bool = False,
    momentum: float = 0.9,
    epsilon: float = 1e-05,
    param_attr: ParamAttrLike = None,
    bias_attr: ParamAttrLike = None,
    data_layout: str = "NCHW",
    in_place: bool = False,
    name: str | None = None,
    moving_mean_name: str | None = None,
    moving_variance_name: str | None = None,
    do_model_average_for_mean_and_var: bool = True,
    use_global_stats: bool = False,
) -> Tensor:
    """Normalises each channel, by the running statistics in a test and otherwise by the batch's."""
    builder = _builder("batch_norm", name, input, in_float32=True)
    size = builder.channels(input, data_layout)
    weight, bias = _scale_and_shift(builder, size, param_attr, bias_attr)
    options: Any = {"trainable": False, "do_model_average": do_model_average_for_mean_and_var}
    mean = builder.weight([size], ParamAttr(moving_mean_name, Constant(0.0), **options))
    variance = builder.weight([size], ParamAttr(moving_variance_name, Constant(1.0), **options))
    training = not (is_test or use_global_stats)
    result = F.batch_norm(
        input, mean, variance, weight, bias, training, momentum, epsilon, data_layout
    )
    return activate(result, act)


def layer_norm(
    input: Tensor,
    scale: bool = True,
    shift: bool = True,
    begin_norm_axis: int = 1,
    epsilon: float = 1e-05,
    param_attr: ParamAttrLike = None,
    bias_attr: ParamAttrLike = None,
    act: str | None = None,
    name: str | None = None,
) -> Tensor:
    """Normalises over the axes from `begin_norm_axis` on."""
    builder = _builder("layer_norm", name, input)
    size = math.prod(builder.known(input, slice(begin_norm_axis, None)))
    weight, bias = _scale_and_shift(builder, size, scale and param_attr, shift and bias_attr)
    return activate(_C.layer_norm(input, weight, bias, begin_norm_axis, epsilon), act)


def group_norm(
    input: Tensor,
    groups: int,
    epsilon: float = 1e-05,
    param_attr: ParamAttrLike = None,
    bias_attr: ParamAttrLike = None,
    act: str | None = None,
    data_layout: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """Normalises each group of channels of each sample."""
    builder = _builder("group_norm", name, input)
    size = builder.channels(input, data_layout)
    weight, bias = _scale_and_shift(builder, size, param_attr, bias_attr)
    return activate(F.group_norm(input, groups, epsilon, weight, bias, data_layout), act)


def instance_norm(
    input: Tensor,
    epsilon: float = 1e-05,
    param_attr: ParamAttrLike = None,
    bias_attr: ParamAttrLike = None,
    name: str | None = None,
) -> Tensor:
    """Normalises each channel of each sample."""
    builder = _builder("instance_norm", name, input)
    size = builder.channels(input, "NCHW")
    weight, bias = _scale_and_shift(builder, size, param_attr, bias_attr)
    return F.instance_norm(input, weight=weight, bias=bias, eps=epsilon)
