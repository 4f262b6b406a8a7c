"""The PyTorch call that does the work of a Paddle call.

A translation need not be right for every argument: the sweep times only calls whose results agree.
"""

import functools
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch.nn.attention.bias import causal_lower_right
from torchvision import ops as vision

NAMESPACES = {
    "": (torch, torch.special, torch.linalg, torch.Tensor),
    "nn.functional": (F, torch),
    "linalg": (torch.linalg, torch),
    "fft": (torch.fft,),
    "Tensor": (torch.Tensor,),
}
KEYWORDS = {"axis": "dim", "axes": "dims", "perm": "dims", "epsilon": "eps", "y": "other"}
KEYWORDS |= {"axis1": "dim1", "axis2": "dim2", "start_axis": "start_dim", "stop_axis": "end_dim"}
KEYWORDS |= {"return_mask": "return_indices"}

RENAMED: dict[str, Callable[..., Any]] = {
    "as_complex": torch.view_as_complex,
    "as_real": torch.view_as_real,
    "assign": torch.clone,
    "equal": torch.eq,
    "equal_all": torch.equal,
    "less_than": torch.lt,
    "greater_than": torch.gt,
    "max": torch.amax,
    "min": torch.amin,
    "transpose": torch.permute,
    "transpose:swap": torch.transpose,
    "gather:along an axis": torch.gather,
    "increment": torch.Tensor.add_,
    "linalg.lu": torch.linalg.lu_factor,
    "linalg.lu_unpack": torch.lu_unpack,
    "linalg.ormqr": torch.ormqr,
    "linalg.norm:spectral": functools.partial(torch.linalg.norm, ord=2),
    "reduce_as": lambda x, target: x.sum_to_size(target.shape),
    "unstack": torch.unbind,
    "nn.functional.log_sigmoid": F.logsigmoid,
    "nn.functional.multi_label_margin_loss": F.multilabel_margin_loss,
    "nn.functional.multi_label_soft_margin_loss": F.multilabel_soft_margin_loss,
    "nn.functional.swish": F.silu,
    "nn.functional.upsample": F.interpolate,
    "nn.functional.zeropad2d": F.pad,
    **{f"nn.functional.conv{n}d_transpose": getattr(F, f"conv_transpose{n}d") for n in (1, 2, 3)},
}


def _attention(query: Any, key: Any, value: Any, *args: Any, **kwargs: Any) -> Any:
    heads_first = (x.transpose(-2, -3) for x in (query, key, value))
    return F.scaled_dot_product_attention(*heads_first, *args, **kwargs).transpose(-2, -3)


def _put_along_axis(
    x: Any, index: Any, values: Any, axis: int, how: str = "assign", *rest: Any
) -> Any:
    if how == "assign":
        return torch.scatter(x, axis, index, values)
    how = {"add": "sum", "mul": "prod"}.get(how, how)
    return torch.scatter_reduce(x, axis, index, values, how, include_self=all(rest))


def _slice(x: Any, axes: Any, starts: Any, ends: Any, strides: Any = None) -> Any:
    index = [slice(None)] * x.ndim
    for axis, *bounds in zip(axes, starts, ends, strides or [1] * len(axes), strict=True):
        index[axis] = slice(*bounds)
    return x[tuple(index)]


def _swiglu(x: Any, y: Any = None) -> Any:
    x, y = x.chunk(2, -1) if y is None else (x, y)
    return F.silu(x) * y


def _flash_attention(
    q: Any, k: Any, v: Any, causal: bool = False, softmax_scale: Any = None
) -> Any:
    bias = causal_lower_right(q.shape[1], k.shape[1]) if causal else None
    return _attention(q, k, v, bias, scale=softmax_scale)


def _cross_entropy(logits: Any, label: Any, return_softmax: bool = False, **options: Any) -> Any:
    losses = F.cross_entropy(logits, label[:, 0], reduction="none", **options)[:, None]
    return (losses, logits.softmax(-1)) if return_softmax else losses


def _dice_loss(x: Any, label: Any) -> Any:
    axes, target = list(range(1, x.ndim)), F.one_hot(label[..., 0], x.shape[-1])
    return (1 - 2 * (x * target).sum(axes) / (x.sum(axes) + target.sum(axes) + 1e-5)).mean()


def _npair_loss(anchor: Any, positive: Any, labels: Any, l2_reg: float) -> Any:
    same = (labels[:, None] == labels).float()
    penalty = (anchor.square().sum(1).mean() + positive.square().sum(1).mean()) * (l2_reg / 4)
    return F.cross_entropy(anchor @ positive.T, same / same.sum(1, True)) + penalty


def _temporal_shift(x: Any, count: int) -> Any:
    clips, part = x.unflatten(0, (-1, count)), x.shape[1] // 4
    y = torch.zeros_like(clips)
    y[:, 1:, :part] = clips[:, :-1, :part]
    y[:, :-1, part : 2 * part] = clips[:, 1:, part : 2 * part]
    y[:, :, 2 * part :] = clips[:, :, 2 * part :]
    return y.flatten(0, 1)


def _overlap_add(x: Any, hop: int) -> Any:
    length = (x.shape[-1] - 1) * hop + x.shape[-2]
    return F.fold(x, (1, length), (1, x.shape[-2]), stride=(1, hop)).flatten(1)


def _fold(x: Any, side: int, kernel: int, stride: int, sides: list[int]) -> Any:
    top, left, bottom, right = sides
    padded = F.fold(x, (top + side + bottom, left + side + right), kernel, stride=stride)
    return F.pad(padded, (-left, -right, -top, -bottom))


def _shard_index(x: Any, count: int, shards: int, shard: int) -> Any:
    size = -(-count // shards)
    return torch.where(x // size == shard, x % size, -1)


def _on_regions(pool: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    def call(x: Any, boxes: Any, counts: Any, *rest: Any) -> Any:
        images = torch.repeat_interleave(counts)[:, None].to(boxes.dtype)
        return pool(x, torch.cat([images, boxes], 1), *rest, **options)

    return call


def _unpool(unpool: Callable[..., Any]) -> Callable[..., Any]:
    return lambda x, indices, **options: unpool(x, indices.long(), **options)


# These take Paddle's own arguments. Where PyTorch has no such function, they are what its users
# would write.
ADAPTED: dict[str, Callable[..., Any]] = {
    "add_n": lambda inputs: functools.reduce(torch.add, inputs),
    "block_diag": lambda inputs: torch.block_diag(*inputs),
    "broadcast_tensors": lambda inputs: torch.broadcast_tensors(*inputs),
    "bitwise_right_shift:logical": lambda x, y, _: (x >> y) & ~(-(2**63) >> y << 1),
    "cartesian_prod": lambda inputs: torch.cartesian_prod(*inputs),
    "cast": lambda x, dtype: x.to(getattr(torch, dtype), copy=True),
    "cumprod": lambda x, dim=0: torch.cumprod(x, dim),
    "cumsum": lambda x, axis=0: torch.cumsum(x, axis),
    "flip": lambda x, axis: torch.flip(x, [axis] if isinstance(axis, int) else axis),
    "gather": lambda x, index, axis=0: torch.index_select(x, axis, index.flatten()),
    "gather_nd": lambda x, index: x[index.unbind(-1)],
    "index_add": lambda x, index, axis, value: torch.index_add(x, axis, index, value),
    "index_fill": lambda x, index, axis, value: torch.index_fill(x, axis, index, value),
    "index_sample": lambda x, index: torch.gather(x, 1, index),
    "index_select": lambda x, index, axis=0: torch.index_select(x, axis, index),
    "matrix_transpose": lambda x: x.mT,
    "outer": lambda x, y: torch.outer(x.flatten(), y.flatten()),
    "permute": torch.Tensor.permute,
    "polygamma": torch.Tensor.polygamma,
    "put_along_axis": _put_along_axis,
    "scale": lambda x, scale=1.0, bias=0.0: x * scale + bias if bias else x * scale,
    "scatter": lambda x, index, updates: torch.index_copy(x, 0, index, updates),
    "scatter_nd_add": lambda x, index, updates: x.index_put(index.unbind(-1), updates, True),
    "slice": _slice,
    "strided_slice": _slice,
    "take_along_axis": lambda x, index, axis: torch.take_along_dim(x, index, axis),
    "vecdot": lambda x, y, axis=-1: torch.linalg.vecdot(x, y, dim=axis),
    "crop": lambda x, shape, offsets: x[
        tuple(slice(a, None if n < 0 else a + n) for a, n in zip(offsets, shape, strict=True))
    ].clone(),
    "einsum:onto a diagonal": lambda _, x: torch.diag_embed(x),
    "gather:0-D index": lambda x, index, axis: torch.index_select(x, axis, index).squeeze(axis),
    "histogram_bin_edges": lambda x, bins: torch.linspace(*torch.aminmax(x), bins + 1),
    "median:lower": lambda x, axis, mode: torch.median(x, axis),
    "multiplex": lambda inputs, index: torch.stack(inputs)[index[:, 0], torch.arange(len(index))],
    "nanmedian:min": lambda x, axis, mode: torch.nanmedian(x, axis),
    "scale:activation": lambda x, scale, act: getattr(torch, act)(x * scale),
    "scale:fraction of integers": lambda x, scale: (x * scale).to(x.dtype),
    "scatter_nd": lambda index, updates, shape: updates.new_zeros(shape).index_put_(
        index.unbind(-1), updates, True
    ),
    "shard_index": _shard_index,
    "slice_scatter": lambda x, y, *lists: torch.slice_scatter(x, y, *(item for (item,) in lists)),
    "stanh": lambda x: 1.7159 * torch.tanh(0.67 * x),
    "sum:dtype": lambda x, dtype: torch.sum(x, dtype=getattr(torch, dtype)),
    "Tensor.fill_diagonal_tensor": torch.diagonal_scatter,
    "linalg.cholesky": lambda x, upper=False: torch.linalg.cholesky(x, upper=upper),
    "linalg.cholesky_solve": torch.cholesky_solve,
    "linalg.lu_solve": lambda b, lu, pivots: torch.linalg.lu_solve(lu, pivots, b),
    "linalg.slogdet": lambda x: torch.stack(torch.linalg.slogdet(x)),
    "linalg.svd": lambda x, full_matrices=False: torch.linalg.svd(x, full_matrices),
    "linalg.triangular_solve": lambda x, y: torch.linalg.solve_triangular(x, y, upper=True),
    "signal.frame": lambda x, length, hop: x.unfold(-1, length, hop).mT.contiguous(),
    "signal.istft": torch.istft,
    "signal.overlap_add": _overlap_add,
    "signal.stft": lambda x, n: torch.stft(x, n, return_complex=True),
    "vision.ops.deform_conv2d": vision.deform_conv2d,
    "vision.ops.nms": lambda boxes, threshold, scores: vision.nms(boxes, scores, threshold),
    "vision.ops.psroi_pool": _on_regions(vision.ps_roi_pool),
    "vision.ops.roi_align": _on_regions(vision.roi_align, aligned=True),
    "vision.ops.roi_pool": _on_regions(vision.roi_pool),
    **{f"nn.functional.max_unpool{n}d": _unpool(getattr(F, f"max_unpool{n}d")) for n in (1, 2, 3)},
    "nn.functional.batch_norm:batch_statistics_outside_training": (
        lambda *args, use_global_stats, **kwargs: F.batch_norm(*args, training=True, **kwargs)
    ),
    "nn.functional.ctc_loss": lambda x, *args, **kwargs: F.ctc_loss(
        x.log_softmax(-1), *args, **kwargs
    ),
    "nn.functional.dice_loss": _dice_loss,
    "nn.functional.dropout:downscale_in_infer": lambda x, p, **_: x * (1 - p),
    "nn.functional.flash_attention.flash_attention": _flash_attention,
    "nn.functional.flash_attn_qkvpacked": lambda x, causal: _attention(
        x[:, :, 0], x[:, :, 1], x[:, :, 2], is_causal=causal
    ),
    "nn.functional.fold:uneven_padding": _fold,
    "nn.functional.label_smooth": lambda x: x * 0.9 + 0.1 / x.shape[-1],
    "nn.functional.log_loss": lambda x, y: (y - 1) * (1 - x + 1e-4).log() - y * (x + 1e-4).log(),
    "nn.functional.lp_pool2d": lambda x, p, size, stride, padding: F.lp_pool2d(
        F.pad(x, [padding] * 4), p, size, stride
    ),
    "nn.functional.maxout": lambda x, groups: x.unflatten(1, (-1, groups)).amax(2),
    "nn.functional.npair_loss": _npair_loss,
    "nn.functional.sequence_mask": lambda x: torch.arange(x.max()).lt(x[..., None]).long(),
    "nn.functional.sequence_mask:dtype": lambda x, n, _: torch.arange(n) < x[..., None],
    "nn.functional.sigmoid_focal_loss": vision.sigmoid_focal_loss,
    "nn.functional.softmax:dtype": lambda x, dtype: F.softmax(x, -1, dtype=getattr(torch, dtype)),
    "nn.functional.softmax_with_cross_entropy": _cross_entropy,
    "nn.functional.temporal_shift": _temporal_shift,
    "nn.functional.group_norm": lambda x, groups, epsilon=1e-5, weight=None, bias=None: (
        F.group_norm(x, groups, weight, bias, epsilon)
    ),
    "nn.functional.linear": lambda x, weight, bias=None: F.linear(x, weight.T, bias),
    "nn.functional.log_softmax": lambda x, axis=-1: F.log_softmax(x, axis),
    "nn.functional.scaled_dot_product_attention": _attention,
    "nn.functional.softmax": lambda x, axis=-1: F.softmax(x, axis),
    "nn.functional.square_error_cost": lambda x, label: F.mse_loss(x, label, reduction="none"),
    "nn.functional.swiglu": _swiglu,
    "nn.functional.thresholded_relu": lambda x: F.threshold(x, 1.0, 0.0),
}


# PyTorch gives views, or the input itself, where PaddlePaddle promises new memory.
COPIED = {"broadcast_tensors", "broadcast_to", "conj", "expand", "expand_as", "meshgrid", "unstack"}
COPIED |= {"chunk", "dsplit", "hsplit", "split", "tensor_split", "vsplit"}
COPIED |= {f"nn.functional.dropout{rank}" for rank in ("", "1d", "2d", "3d")}


def _copying(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    result = function(*args, **kwargs)
    return result.clone() if isinstance(result, torch.Tensor) else [x.clone() for x in result]


def translate(record: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Callable[[], Any]:
    """An entry for the record's whole name wins over one for its function."""
    name = record if record in ADAPTED or record in RENAMED else record.partition(":")[0]
    function = ADAPTED.get(name)
    if not function:
        module, _, short = name.rpartition(".")
        namesakes = (getattr(s, short) for s in NAMESPACES.get(module, ()) if hasattr(s, short))
        function = RENAMED.get(name) or next(namesakes, None)
        kwargs = {KEYWORDS.get(key, key): value for key, value in kwargs.items()}
    if not function:
        raise LookupError("PyTorch has no function of this name")
    if name in COPIED:
        function = functools.partial(_copying, function)
    return functools.partial(function, *args, **kwargs)
