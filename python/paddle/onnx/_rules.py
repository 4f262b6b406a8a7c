"""The table from primitives to ONNX operators."""

from __future__ import annotations

from functools import partial

from paddle.onnx import _layers, _movement, _pooling, _random, _recurrent, _reductions
from paddle.onnx._call import Rule
from paddle.onnx._elementwise import elementwise
from paddle.onnx._resize import resize

RULES: dict[str, Rule] = {
    "elementwise": elementwise,
    "full": lambda call, fill: call.sizes.expand(fill.cast(call.dtype), call.shape),
    "iota": lambda call: call.sizes.count_to(call.shape[0]).cast(call.dtype),
    "size": lambda call: call.sizes.vector(call["values"]),
    "transfer": lambda call, x: x,
    # Shapes and indexing
    "reshape": _layers.reshape,
    "broadcast": lambda call, x: call.sizes.expand(x, call.shape),
    "transpose": _layers.transpose,
    "slice": _movement.slice_,
    "slice_update": _movement.slice_update,
    "unslice": _movement.unslice,
    "split": _movement.split,
    "concat": _movement.concat,
    "take": _movement.take,
    "put": _movement.put,
    "nonzero": _movement.nonzero,
    # Reductions
    "sum": _reductions.sum_,
    "sum_to": _reductions.sum_to,
    "mean": _reductions.mean,
    "prod": _reductions.prod,
    "max": partial(_reductions.extreme, "ReduceMax"),
    "min": partial(_reductions.extreme, "ReduceMin"),
    "cumsum": _reductions.cumsum,
    "argsort": _reductions.argsort,
    # Layers
    "matmul": _layers.matmul,
    "det": _layers.det,
    "conv": _layers.conv,
    "conv_input_grad": _layers.conv_transpose,
    "layer_norm": _layers.layer_norm,
    "softmax": _layers.softmax,
    "max_pool": _pooling.max_pool,
    "avg_pool": _pooling.avg_pool,
    "resize": resize,
    "lstm": _recurrent.lstm,
    "recurrence": _recurrent.recurrence,
    # Random draws
    "random_key": _random.random_key,
    "uniform": _random.uniform,
    "normal": _random.normal,
    "randint": _random.randint,
    "dropout": _random.dropout,
}


def primitives_to_expand(in_float64: set[str]) -> list[str]:
    """Those that give way to their definitions. `in_float64` names the ones that a program runs in
    float64, for which runtimes have no convolution and LayerNormalization rounds to float32."""
    names = {
        "batch_norm",
        "conv_weight_grad",
        "cross_entropy",
        "softmax_grad",
        "weight_only_matmul",
    }
    names |= {"gcd", "put_along", "sample", "scan", "searchsorted", "take_along"}
    names |= in_float64 & {"conv", "conv_input_grad", "layer_norm"}
    return sorted(names)
