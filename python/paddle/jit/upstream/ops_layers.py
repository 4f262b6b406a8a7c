"""The operators of neural networks, as they compute in eval mode."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

import paddle
import paddle.nn.functional as F
from paddle import _C
from paddle._C import Tensor
from paddle.framework.dtype import DataType, int64
from paddle.jit.upstream.table import public, rule
from paddle.jit.upstream.values import (
    Number,
    Numbers,
    Product,
    Size,
    Sizes,
    Steady,
    Tensors,
    Value,
    as_tensor,
)
from paddle.tensor._sizes import larger

_MAX_POWER_ITERATIONS = 100

public(
    "nn.functional.",
    """
    relu; sigmoid; silu; softsign; logsigmoid=log_sigmoid; tanh_shrink=tanhshrink; mish
    celu alpha; elu alpha; selu scale alpha; gelu approximate; leaky_relu negative_slope
    hardshrink threshold; softshrink threshold; hardsigmoid slope offset
    hardtanh min=t_min max=t_max; softplus beta threshold; thresholded_relu threshold value
    softmax axis; log_softmax axis; swiglu; maxout groups axis; bilinear; gather_tree
    pixel_shuffle upscale_factor data_format; pixel_unshuffle downscale_factor data_format
    channel_shuffle groups data_format; temporal_shift seg_num shift_ratio data_format
    unfold kernel_sizes strides paddings dilations; grid_sample mode padding_mode align_corners
    fold output_sizes kernel_sizes strides paddings dilations
    """,
)


@rule("relu6")
def relu6(x: Tensor, threshold: float = 6) -> Tensor:
    return F.relu6(x) if threshold == 6 else F.hardtanh(x, 0, threshold)


@rule("swish")
def swish(x: Tensor, beta: float = 1) -> Tensor:
    return F.silu(x) if beta == 1 else x * F.sigmoid(x * beta)


@rule("hardswish")
def hardswish(x: Tensor, threshold: float = 6, scale: float = 6, offset: float = 3) -> Tensor:
    if (threshold, scale, offset) == (6, 6, 3):
        return F.hardswish(x)
    return x * F.hardtanh(x + offset, 0, threshold) / scale


@rule("soft_relu")
def soft_relu(x: Tensor, threshold: float = 40) -> Tensor:
    return F.softplus(F.hardtanh(x, -threshold, threshold))


@rule("rrelu")
def rrelu(x: Tensor, lower: float, upper: float) -> Tensor:
    return F.rrelu(x, lower, upper, training=False)


def _is_channels_last(data_format: str) -> bool:
    return data_format in ("NLC", "NWC", "NHWC", "NDHWC")


def _format(x: Tensor, data_format: str) -> str:
    """Files say "NCHW" or "NHWC" whatever the rank, and some "AnyLayout"."""
    spatial = {2: "", 3: "L", 4: "HW", 5: "DHW"}[x.ndim]
    return f"N{spatial}C" if _is_channels_last(data_format) else f"NC{spatial}"


@rule("prelu")
def prelu(x: Tensor, alpha: Tensor, data_format: str = "NCHW", mode: str = "all") -> Tensor:
    if mode == "element":
        return _C.where(x > 0, x, x * alpha)
    return F.prelu(x, _C.reshape(alpha, [-1]), _format(x, data_format) if x.ndim > 1 else "NCHW")


@rule("dropout")
def dropout(
    x: Value, seed: Value = None, p: Number = 0.5, mode: str = "downgrade_in_infer"
) -> Value:
    return x if mode == "upscale_in_train" else as_tensor(x) * (1 - p)


@rule("embedding")
def embedding(x: Tensor, weight: Tensor, padding_idx: int = -1) -> Tensor:
    return F.embedding(x, weight, None if padding_idx == -1 else padding_idx)


@rule("embedding_v1")
def embedding_v1(x: Tensor, weight: Tensor, padding_idx: int = -1) -> Tensor:
    """Paddle 1 gives ids a last axis of size 1."""
    return embedding(_C.reshape(x, x.shape[:-1]), weight, padding_idx)


@rule("one_hot")
def one_hot(x: Tensor, num_classes: Size, allow_out_of_range: bool = False) -> Tensor:
    if allow_out_of_range:
        return _C.cast(x[..., None] == _C.iota(num_classes, x.dtype), "float32")
    return F.one_hot(x, num_classes)


@rule("one_hot_v1")
def one_hot_v1(x: Tensor, num_classes: Size, allow_out_of_range: bool = False) -> Tensor:
    return one_hot(_C.reshape(x, x.shape[:-1]), num_classes, allow_out_of_range)


@rule("sequence_mask")
def sequence_mask(x: Tensor, maxlen: Size = -1, out_dtype: DataType = int64) -> Tensor:
    return F.sequence_mask(x, None if isinstance(maxlen, int) and maxlen < 0 else maxlen, out_dtype)


# Convolution and pooling


def _padding(paddings: Sizes, algorithm: str) -> Any:
    return {"EXPLICIT": paddings, "VALID": 0, "SAME": "SAME"}[algorithm]


def _channel_axis(x: Tensor, data_format: str) -> int:
    return x.ndim - 1 if _is_channels_last(data_format) else 1


@rule("conv2d conv3d depthwise_conv2d")
def conv(
    x: Tensor,
    weight: Value,
    bias: Tensor | None = None,
    strides: Any = 1,
    paddings: Any = 0,
    padding_algorithm: str = "EXPLICIT",
    dilations: Any = 1,
    groups: int = 1,
    data_format: str = "NCHW",
) -> Product:
    function = F.conv3d if x.ndim == 5 else F.conv2d
    padding, layout = _padding(paddings, padding_algorithm), _format(x, data_format)

    def compute(weight: Tensor, bias: Tensor | None) -> Tensor:
        return function(x, weight, bias, strides, padding, dilations, groups, layout)

    filters, is_steady = as_tensor(weight), isinstance(weight, Steady)
    axis = _channel_axis(x, data_format)
    return Product(compute, filters, bias, x.ndim, axis, filters.shape[0], is_steady)


@rule("conv2d_transpose conv3d_transpose depthwise_conv2d_transpose")
def conv_transpose(
    x: Tensor,
    weight: Tensor,
    output_size: Sizes = (),
    bias: Tensor | None = None,
    strides: Any = 1,
    paddings: Any = 0,
    output_padding: Any = 0,
    padding_algorithm: str = "EXPLICIT",
    dilations: Any = 1,
    groups: int = 1,
    data_format: str = "NCHW",
) -> Product:
    function: Any = F.conv3d_transpose if x.ndim == 5 else F.conv2d_transpose
    options = {
        "stride": strides,
        "padding": _padding(paddings, padding_algorithm),
        "output_padding": 0 if output_size else output_padding or 0,
        "dilation": dilations,
        "groups": groups,
        "output_size": output_size or None,
        "data_format": _format(x, data_format),
    }

    def compute(weight: Tensor, bias: Tensor | None) -> Tensor:
        return function(x, weight, bias, **options)

    axis = _channel_axis(x, data_format)
    return Product(compute, weight, bias, x.ndim, axis, weight.shape[1] * groups)


def _channels_first(x: Tensor) -> Tensor:
    return _C.transpose(x, [0, x.ndim - 1, *range(1, x.ndim - 1)])


def _channels_last(x: Tensor) -> Tensor:
    return _C.transpose(x, [0, *range(2, x.ndim), 1])


@rule("pool2d pool3d")
def pool(
    x: Tensor,
    kernel_size: Sizes,
    pooling_type: str,
    strides: Any = 1,
    paddings: Any = 0,
    ceil_mode: bool = False,
    exclusive: bool = True,
    data_format: str = "NCHW",
    global_pooling: bool = False,
    adaptive: bool = False,
    padding_algorithm: str = "EXPLICIT",
) -> Tensor:
    name = {"max": "max_pool", "avg": "avg_pool"}[pooling_type] + f"{x.ndim - 2}d"
    x = _channels_first(x) if _is_channels_last(data_format) else x
    if global_pooling or adaptive:
        y = getattr(F, f"adaptive_{name}")(x, 1 if global_pooling else kernel_size)
    else:
        options = {"exclusive": exclusive} if pooling_type == "avg" else {}
        padding = _padding(paddings, padding_algorithm)
        y = getattr(F, name)(x, kernel_size, strides, padding, ceil_mode=ceil_mode, **options)
    return _channels_last(y) if _is_channels_last(data_format) else y


@rule("lp_pool2d")
def lp_pool(
    x: Tensor,
    kernel_size: Sizes,
    norm_type: float,
    strides: Any = 1,
    paddings: Any = 0,
    ceil_mode: bool = False,
    data_format: str = "NCHW",
    padding_algorithm: str = "EXPLICIT",
) -> Tensor:
    padding = _padding(paddings, padding_algorithm)
    return F.lp_pool2d(x, norm_type, kernel_size, strides, padding, ceil_mode, data_format)


@rule("max_pool2d_with_index max_pool3d_with_index")
def max_pool_with_index(
    x: Tensor,
    kernel_size: Sizes,
    strides: Any = 1,
    paddings: Any = 0,
    global_pooling: bool = False,
    adaptive: bool = False,
    ceil_mode: bool = False,
) -> tuple[Tensor, ...]:
    name = f"max_pool{x.ndim - 2}d"
    if global_pooling or adaptive:
        return tuple(getattr(F, f"adaptive_{name}")(x, 1 if global_pooling else kernel_size, True))
    return tuple(getattr(F, name)(x, kernel_size, strides, paddings, True, ceil_mode))


@rule("unpool")
def unpool(
    x: Tensor, indices: Tensor, output_size: Sizes, ksize: Any, strides: Any, padding: Any = 0
) -> Tensor:
    return F.max_unpool2d(x, indices, ksize, strides, padding, output_size=output_size or None)


# Normalization


@rule("batch_norm sync_batch_norm")
def batch_norm(
    x: Tensor,
    mean: Tensor,
    variance: Tensor,
    scale: Tensor | None = None,
    bias: Tensor | None = None,
    epsilon: float = 1e-5,
    data_format: str = "NCHW",
    use_global_stats: bool = False,
    trainable_statistics: bool = False,
) -> Tensor:
    # A layer made with `use_global_stats=False` normalizes by the batch in eval mode too.
    is_by_batch = trainable_statistics and not use_global_stats
    if is_by_batch:
        mean, variance = _C.clone(mean), _C.clone(variance)
    layout = _format(x, data_format)
    return F.batch_norm(x, mean, variance, scale, bias, is_by_batch, 0.9, epsilon, layout)


@rule("affine_channel")
def affine_channel(x: Tensor, scale: Tensor, bias: Tensor, data_format: str = "NCHW") -> Tensor:
    """As a batch norm, which a convolution before it takes in."""
    mean, variance = (_C.full(scale.shape, value, scale.dtype) for value in (0, 1))
    return batch_norm(x, mean, variance, scale, bias, 0, data_format)


@rule("layer_norm")
def layer_norm(
    x: Tensor,
    scale: Tensor | None = None,
    bias: Tensor | None = None,
    epsilon: float = 1e-5,
    begin_norm_axis: int = 1,
) -> Tensor:
    return _C.layer_norm(x, scale, bias, begin_norm_axis, epsilon)


@rule("instance_norm")
def instance_norm(
    x: Tensor, scale: Tensor | None = None, bias: Tensor | None = None, epsilon: float = 1e-5
) -> Tensor:
    return F.instance_norm(x, weight=scale, bias=bias, eps=epsilon, data_format=_format(x, "NCHW"))


@rule("group_norm")
def group_norm(
    x: Tensor,
    scale: Tensor | None = None,
    bias: Tensor | None = None,
    epsilon: float = 1e-5,
    groups: int = 1,
    data_format: str = "NCHW",
) -> Tensor:
    return F.group_norm(x, groups, epsilon, scale, bias, _format(x, data_format))


@rule("spectral_norm")
def spectral_norm(
    weight: Tensor, u: Tensor, v: Tensor, dim: int = 0, power_iters: int = 1, eps: float = 1e-12
) -> Tensor:
    if power_iters > _MAX_POWER_ITERATIONS:
        raise ValueError(f"it has {power_iters} iterations; the limit is {_MAX_POWER_ITERATIONS}")
    matrix = _C.reshape(paddle.moveaxis(weight, dim, 0), [weight.shape[dim], -1])
    for _ in range(power_iters):
        v = u @ matrix
        v = v / (paddle.linalg.vector_norm(v) + eps)
        u = matrix @ v
        u = u / (paddle.linalg.vector_norm(u) + eps)
    return weight / (u @ matrix @ v)


@rule("lrn")
def lrn(
    x: Tensor,
    n: int = 5,
    k: float = 2,
    alpha: float = 1e-4,
    beta: float = 0.75,
    data_format: str = "NCHW",
) -> Tensor:
    """It scales the sum of squares, where `local_response_norm` scales their mean."""
    return F.local_response_norm(x, n, alpha * n, beta, k, _format(x, data_format))


# Images


def _nearest_with_corners(x: Tensor, sizes: Sizes, first_axis: int) -> Tensor:
    """Only Paddle 1 could ask for this."""
    for axis, size in enumerate(sizes, first_axis):
        gaps = larger(size - 1, 1)
        index = (_C.iota(size, int64) * (2 * (x.shape[axis] - 1)) + gaps) // (2 * gaps)
        x = _C.take(x, [index], axis, "nearest_interp")
    return x


@rule("nearest_interp linear_interp bilinear_interp bicubic_interp trilinear_interp")
def interpolate(
    x: Tensor,
    out_size: Sizes = (),
    size_tensor: Sizes = (),
    scale: Numbers = (),
    data_format: str = "NCHW",
    out_d: int = -1,
    out_h: int = -1,
    out_w: int = -1,
    interp_method: str = "bilinear",
    align_corners: bool = True,
    align_mode: int = 1,
    is_by_size: bool = False,
) -> Tensor:
    rank, first_axis = x.ndim - 2, 2 - _is_channels_last(data_format)
    sizes = size_tensor or out_size
    # A float32 factor goes back to the decimal that it was written as.
    factors = [float(str(np.float32(n))) if type(n) is float else n for n in scale]
    factors = [n for n in factors if not (type(n) is float and n <= 0)] if not sizes else []
    factors = factors * rank if len(factors) == 1 else factors[:rank]
    has_corners = interp_method == "nearest" and align_corners
    if factors and (is_by_size or has_corners):
        pairs = zip(x.shape[first_axis:], factors, strict=False)
        sizes, factors = [_scaled_size(size, factor) for size, factor in pairs], []
    elif not factors:
        sizes = sizes or [out_d, out_h, out_w][-rank:]
    if has_corners:
        return _nearest_with_corners(x, sizes, first_axis)
    layout = _format(x, data_format).replace("L", "W")
    return F.interpolate(
        x, sizes or None, factors or None, interp_method, align_corners, align_mode, layout
    )


def _scaled_size(size: Size, factor: Number) -> Size:
    if type(factor) is float and factor % 1 == 0:
        return size * int(factor)
    scaled = size * factor
    return _C.as_size(_C.cast(scaled, int64)) if isinstance(scaled, Tensor) else math.floor(scaled)


@rule("interp_v1")
def interpolate_v1(
    x: Tensor,
    out_size: Sizes = (),
    size_tensor: Sizes = (),
    scale: Numbers = (),
    data_format: str = "NCHW",
    out_d: int = -1,
    out_h: int = -1,
    out_w: int = -1,
    interp_method: str = "bilinear",
    align_corners: bool = True,
    align_mode: int = 1,
) -> Tensor:
    """In Paddle 1 a factor only sets the size, and the sizes set the positions."""
    rest = out_d, out_h, out_w, interp_method, align_corners, align_mode
    return interpolate(x, out_size, size_tensor, scale, data_format, *rest, True)


@rule("pad3d")
def pad3d(
    x: Tensor, paddings: Sizes, mode: str = "constant", pad_value: float = 0, data_format: str = ""
) -> Tensor:
    return F.pad(x, paddings, mode, pad_value, _format(x, data_format))


@rule("pad2d")
def pad2d(
    x: Tensor, paddings: Sizes, mode: str = "constant", pad_value: float = 0, data_format: str = ""
) -> Tensor:
    top, bottom, left, right = paddings
    mode = "replicate" if mode == "edge" else mode
    return pad3d(x, [left, right, top, bottom], mode, pad_value, data_format)


@rule("affine_grid")
def affine_grid(theta: Tensor, output_shape: Sizes, align_corners: bool = True) -> Tensor:
    return F.affine_grid(theta, output_shape, align_corners)


# Sequences


@rule("rnn")
def rnn(
    x: Tensor,
    pre_state: Tensors,
    weight_list: Tensors,
    sequence_length: Tensor | None = None,
    dropout_state: Value = None,
    is_bidirec: bool = False,
    num_layers: int = 1,
    mode: str = "LSTM",
) -> tuple[Tensor, None, list[Tensor]]:
    """The weights are both matrices of each layer and direction, and then their biases."""
    directions = 1 + is_bidirec
    count = num_layers * directions
    if len(weight_list) not in (2 * count, 4 * count):
        raise ValueError(f"{count} layers and directions cannot have {len(weight_list)} weights")
    biases: list[Any] = weight_list[2 * count :] or [None] * (2 * count)
    finals = []
    for layer in range(num_layers):
        outputs = []
        for i in range(layer * directions, (layer + 1) * directions):
            weights = [*weight_list[2 * i : 2 * i + 2], *biases[2 * i : 2 * i + 2]]
            states = [state[i] for state in pre_state]
            y, *last = _C.recurrent(mode, x, states, weights, sequence_length, i % directions == 1)
            outputs.append(y)
            finals.append(last)
        x = _C.concat(outputs, 2) if is_bidirec else outputs[0]
    return x, None, [_C.stack(states, 0) for states in zip(*finals, strict=True)]
