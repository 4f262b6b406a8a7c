"""Layers, most of which create their own parameters, and control flow."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle._earlier import unsupported
from paddle._errors import invalid_argument
from paddle.fluid import input as _input
from paddle.fluid._activations import activate, with_own_act
from paddle.fluid._modes import op, state
from paddle.framework.param_attr import ParamAttrLike
from paddle.nn import functional as F
from paddle.nn.functional._arguments import has_channels_last
from paddle.nn.functional._window import Padding, Sizes
from paddle.static import nn as _static
from paddle.static.program import declare_feed
from paddle.static.variable import written_shape
from paddle.tensor._support import require_choice, require_rank

__all__ = [
    "adaptive_pool2d",
    "batch_norm",
    "bilinear_tensor_product",
    "case",
    "cond",
    "conv2d",
    "conv2d_transpose",
    "conv3d",
    "conv3d_transpose",
    "data",
    "dropout",
    "embedding",
    "fc",
    "group_norm",
    "instance_norm",
    "layer_norm",
    "one_hot",
    "pool2d",
    "switch_case",
    "while_loop",
]

batch_norm = op(with_own_act(_static.batch_norm))
bilinear_tensor_product = op(with_own_act(_static.bilinear_tensor_product))
case = op(_static.case)
cond = op(_static.cond)
conv2d = op(with_own_act(_static.conv2d))
conv2d_transpose = op(with_own_act(_static.conv2d_transpose))
conv3d = op(with_own_act(_static.conv3d))
conv3d_transpose = op(with_own_act(_static.conv3d_transpose))
group_norm = op(with_own_act(_static.group_norm))
instance_norm = op(_static.instance_norm)
layer_norm = op(with_own_act(_static.layer_norm))
switch_case = op(_static.switch_case)
while_loop = op(_static.while_loop)


@op
def data(
    name: str,
    shape: Sequence[int | None],
    append_batch_size: bool = True,
    dtype: Any = "float32",
    lod_level: int = 0,
    type: Any = None,
    stop_gradient: bool = True,
) -> Tensor:
    """An input. Unless a size is -1, a batch axis goes in front. Feeds are cast to fit."""
    _input.check_input(name, lod_level)
    sizes = [None if size is None or size < 0 else size for size in shape]
    if append_batch_size and None not in sizes:
        sizes.insert(0, None)
    variable = declare_feed(name, sizes, dtype, is_checked=False)
    variable.stop_gradient = stop_gradient
    return variable


@op
def fc(
    input: Tensor | Sequence[Tensor],
    size: int,
    num_flatten_dims: int = 1,
    param_attr: ParamAttrLike = None,
    bias_attr: ParamAttrLike = None,
    act: str | None = None,
    name: str | None = None,
) -> Tensor:
    """A linear layer over the axes from `num_flatten_dims` on. Several inputs are summed."""
    return activate(
        _static.fc(input, size, num_flatten_dims, param_attr, bias_attr, name=name), act
    )


def without_last_axis(what: str, ids: Tensor) -> Tensor:
    if written_shape(ids.shape)[-1:] != [1]:
        raise invalid_argument(
            what,
            f"the last size must be 1, but the ids are {written_shape(ids.shape)}; "
            f"fluid.{what} takes any shape",
        )
    return _C.squeeze(ids, -1)


@op
def embedding(
    input: Tensor,
    size: Sequence[int],
    is_sparse: bool = False,
    is_distributed: bool = False,
    padding_idx: int | None = None,
    param_attr: ParamAttrLike = None,
    dtype: Any = "float32",
) -> Tensor:
    """`fluid.embedding` of ids whose last axis has size 1, which the rows replace."""
    ids = without_last_axis("embedding", input)
    return _input.embedding(ids, size, is_sparse, is_distributed, padding_idx, param_attr, dtype)


@op
def one_hot(input: Tensor, depth: int, allow_out_of_range: bool = False) -> Tensor:
    """`fluid.one_hot` of ids whose last axis has size 1, which the rows replace."""
    return _input.one_hot(without_last_axis("one_hot", input), depth, allow_out_of_range)


def check_pooling(what: str, pool_size: Sizes, pool_type: str, global_pooling: bool) -> None:
    require_choice(what, "pool_type", pool_type, "max", "avg")
    if isinstance(pool_size, int) and pool_size == -1 and not global_pooling:
        raise invalid_argument(what, "needs a pool_size, unless global_pooling is set")


@op
def pool2d(
    input: Tensor,
    pool_size: Sizes = -1,
    pool_type: str = "max",
    pool_stride: Sizes = 1,
    pool_padding: Padding = 0,
    global_pooling: bool = False,
    use_cudnn: bool = True,
    ceil_mode: bool = False,
    name: str | None = None,
    exclusive: bool = True,
    data_format: str = "NCHW",
) -> Tensor:
    """The maximum or the mean of each window, or of each whole image."""
    check_pooling("pool2d", pool_size, pool_type, global_pooling)
    if global_pooling:
        require_rank("pool2d", "input", input, 4, 4)
        if has_channels_last("pool2d", data_format):
            return (_C.max if pool_type == "max" else _C.mean)(input, (1, 2), True)
        return adaptive_pool2d(input, 1, pool_type)
    window = input, pool_size, pool_stride, pool_padding
    if pool_type == "max":
        return F.max_pool2d(*window, ceil_mode=ceil_mode, data_format=data_format)
    return F.avg_pool2d(*window, ceil_mode, exclusive, data_format=data_format)


@op
def adaptive_pool2d(
    input: Tensor,
    pool_size: Sizes,
    pool_type: str = "max",
    require_index: bool = False,
    name: str | None = None,
) -> Any:
    """Pools each image down to `pool_size`. `require_index` also gives the maxima's positions."""
    kinds = ("max",) if require_index else ("max", "avg")
    require_choice("adaptive_pool2d", "pool_type", pool_type, *kinds)
    if pool_type == "max":
        return F.adaptive_max_pool2d(input, pool_size, require_index)
    return F.adaptive_avg_pool2d(input, pool_size)


@op
def dropout(
    x: Tensor,
    dropout_prob: float,
    is_test: bool = False,
    seed: int | None = None,
    name: str | None = None,
    dropout_implementation: str = "downgrade_in_infer",
) -> Tensor:
    """Zeroes elements in training. By default, testing multiplies by 1 - dropout_prob."""
    if seed:
        raise unsupported("dropout(seed)", "call paddle.seed, or set the program's random_seed")
    modes = {"downgrade_in_infer": "downscale_in_infer", "upscale_in_train": "upscale_in_train"}
    require_choice("dropout", "dropout_implementation", dropout_implementation, *modes)
    training = state.training and not is_test
    return F.dropout(x, dropout_prob, training=training, mode=modes[dropout_implementation])
