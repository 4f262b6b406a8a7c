"""Random draws. They have the program's distributions, and the runtime's own numbers."""

from __future__ import annotations

import math

import numpy as np

from paddle.onnx import _math
from paddle.onnx._call import Call
from paddle.onnx._graph import Value

# From this opset on, Dropout is the only random operator that onnxruntime has.
_DROPOUT_ALONE_SINCE = 22


def random_key(call: Call) -> Value:
    """No operator reads it. Its name keeps draws apart, and joins those that share a key."""
    return call.graph.value("draw", "int64")


def _template(call: Call, dtype: str) -> Value:
    return call.sizes.full(call.shape, 0, "float64" if dtype == "float64" else "float32")


def _fraction(call: Call, label: str, dtype: str) -> Value:
    """Uniform in [0, 1)."""
    graph, like = call.graph, _template(call, dtype)
    if graph.opset < _DROPOUT_ALONE_SINCE:
        return graph.add("RandomUniformLike", [like], [like.dtype], label)[0]
    digits = np.finfo(like.dtype).nmant + 1
    coins = call.sizes.full([*call.shape, digits], 0, "float32")
    inputs = [coins, graph.constant(0.5, "float32"), graph.constant(True, "bool")]
    _, bits = graph.add("Dropout", inputs, ["float32", "bool"], label)
    worth = graph.constant(0.5 ** np.arange(1, digits + 1), like.dtype)
    return bits.where(worth, 0).along("ReduceSum", [-1], keepdims=0)


def uniform(call: Call, key: Value) -> Value:
    low, high = call["location"], call["extent"]
    return (_fraction(call, key.name, call.dtype) * (high - low) + low).cast(call.dtype)


def normal(call: Call, key: Value) -> Value:
    if call.graph.opset < _DROPOUT_ALONE_SINCE:
        like = _template(call, call.dtype)
        (standard,) = call.graph.add("RandomNormalLike", [like], [like.dtype], key.name)
    else:  # Box and Muller's transform
        reach, turn = (_fraction(call, f"{key.name} {part}", call.dtype) for part in "ab")
        standard = _math.sqrt(_math.log(1 - reach) * -2) * (turn * math.tau).op("Cos")
    return (standard * call["extent"] + call["location"]).cast(call.dtype)


def randint(call: Call, key: Value) -> Value:
    low, high = call["low"], call["high"]
    spread = _fraction(call, key.name, "float64") * float(high - low) + float(low)
    return spread.op("Floor").cast("int64").maximum(low).minimum(high - 1).cast(call.dtype)


def dropout(call: Call, x: Value, key: Value) -> Value:
    dropped = _fraction(call, key.name, "float32") < call["probability"]
    return dropped.where(0, x.widened() * call["scale"]).cast(x.dtype)
