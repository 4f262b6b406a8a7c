"""The PyTorch call that does the work of a Paddle call.

A translation need not be right for every argument: the sweep times only calls whose results agree.
"""

import functools
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F

NAMESPACES = {
    "": (torch, torch.special, torch.linalg, torch.Tensor),
    "nn.functional": (F, torch),
    "linalg": (torch.linalg, torch),
    "fft": (torch.fft,),
    "signal": (torch,),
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


# These take Paddle's own arguments.
ADAPTED: dict[str, Callable[..., Any]] = {
    "add_n": lambda inputs: functools.reduce(torch.add, inputs),
    "block_diag": lambda inputs: torch.block_diag(*inputs),
    "broadcast_tensors": lambda inputs: torch.broadcast_tensors(*inputs),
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


def translate(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Callable[[], Any]:
    if name in ADAPTED:
        return functools.partial(ADAPTED[name], *args, **kwargs)
    module, _, short = name.rpartition(".")
    namesakes = [getattr(s, short) for s in NAMESPACES.get(module, ()) if hasattr(s, short)]
    if not (name in RENAMED or namesakes):
        raise LookupError("PyTorch has no function of this name")
    kwargs = {KEYWORDS.get(key, key): value for key, value in kwargs.items()}
    return functools.partial(RENAMED.get(name) or namesakes[0], *args, **kwargs)
