"""Elementwise nodes: PaddlePaddle's own operator where it has one, or else their instructions."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from paddle.jit.upstream.write_graph import FLOATS, Call, Value, double
from paddle.jit.upstream.write_layers import LARGEST_EPSILON
from paddle.onnx._elementwise import code_of, multiply_add
from paddle.onnx._sizes import broadcast_shape, same_shape

Instruction = Callable[..., Value]


def _unary(name: str, x: Value, **attributes: Any) -> Value:
    return x.op(name, **attributes)


def _rounding(name: str, x: Value, **attributes: Any) -> Value:
    return x.op(name, **attributes) if x.dtype in FLOATS else x


def _binary(name: str, x: Value, y: Value, **attributes: Any) -> Value:
    return x.binary(name, y, **attributes)


def _comparison(name: str, x: Value, y: Value) -> Value:
    return x.binary(name, y, "bool")


def _clamp(x: Value, low: Value, high: Value) -> Value:
    return x.binary("maximum", low).binary("minimum", high)


def _hypot(x: Value, y: Value) -> Value:
    a, b = x.cast("float64"), y.cast("float64")
    return (a * a + b * b).op("sqrt").cast(x.dtype)


_SAME_NAME = """
    abs sqrt exp expm1 log log1p log2 log10 sin cos tan asin acos atan sinh cosh tanh asinh acosh
    atanh erf erfinv sigmoid
"""
_BINARY = {
    "add": "add", "sub": "subtract", "mul": "multiply", "div": "divide", "mod": "remainder",
    "floor_div": "floor_divide", "pow": "elementwise_pow", "max": "maximum", "min": "minimum",
    "bit_and": "bitwise_and", "bit_or": "bitwise_or", "bit_xor": "bitwise_xor",
}  # fmt: skip

# Operands are numbers of one dtype. A comparison gives a bool, which stands for 0 or 1.
_INSTRUCTIONS: dict[str, Instruction] = {
    **{name: partial(_unary, name) for name in _SAME_NAME.split()},
    **{name: partial(_rounding, name) for name in ("floor", "ceil", "trunc")},
    **{ours: partial(_binary, theirs) for ours, theirs in _BINARY.items()},
    **{name: partial(_comparison, name) for name in ("equal", "not_equal", "less_equal")},
    **dict.fromkeys(("copy", "detach", "conj"), lambda x: x),
    "round": partial(_rounding, "round", decimals=0),
    "neg": lambda x: x * -1,
    "bit_not": partial(_unary, "bitwise_not"),
    "relu": lambda x: x.op("relu") if x.dtype in FLOATS else x.binary("maximum", 0),
    "softplus": partial(_unary, "softplus", beta=double(1), threshold=double(40)),
    "normal_cdf": lambda x: ((x * math.sqrt(0.5)).op("erf") + 1) * 0.5,
    "normal_pdf": lambda x: (x * x * -0.5).op("exp") * (2 * math.pi) ** -0.5,
    "less": partial(_comparison, "less_than"),
    "hypot": _hypot,
    "shift_left": partial(_binary, "bitwise_left_shift", is_arithmetic=True),
    "shift_right": partial(_binary, "bitwise_right_shift", is_arithmetic=True),
    "clamp": _clamp,
    "saturate": _clamp,
    "mul_add": multiply_add,
}

# float32 ops that are one operator, with its attributes made from the constant operands.
_ACTIVATIONS: dict[str, tuple[str, Callable[..., dict[str, Any]]]] = {
    **{name: (name, dict) for name in ("relu6", "silu", "hardswish", "rsqrt")},
    "gelu": ("gelu", lambda: {"approximate": False}),
    "gelu_tanh": ("gelu", lambda: {"approximate": True}),
    "hardsigmoid": ("hardsigmoid", lambda slope, offset: {"slope": slope, "offset": offset}),
    "leaky_relu": ("leaky_relu", lambda slope: {"negative_slope": double(slope)}),
    "elu": ("elu", lambda alpha: {"alpha": alpha}),
}


def _instruction(call: Call, opcode: str, operands: list[Value], lane: str) -> Value:
    def alike(name: str, *inputs: Value) -> Value:
        """For operators that do not broadcast."""
        shape = broadcast_shape(inputs)
        return call.graph.op(name, [call.sizes.expand(x, shape) for x in inputs], lane, shape)

    numbers = [x.cast(lane) for x in operands]
    match opcode, numbers:
        case "select", (_, chosen, other):
            return alike("where", operands[0].cast("bool"), chosen, other)
        case "gate", (x, y):
            return alike("where", x > 0, y, call.graph.number(0, lane))
        case "leaky", (x, slope):
            return alike("where", x > 0, x, x * slope)
        case "atan2", _:
            return alike("atan2", *numbers)
    return _INSTRUCTIONS[opcode](*numbers)


def _run(call: Call, operands: Sequence[Any]) -> Value:
    """The node's code, in the dtype that the kernels run it in."""
    if (lane := call["compute"]) in FLOATS:
        lane = lane if lane == "float64" else "float32"
    else:
        lane = "int64" if "int64" in (lane, *(x.dtype for x in operands if x)) else "int32"
    values: list[Value] = []
    for opcode, sources, constant in code_of(call.attributes):
        if opcode == "input":
            values.append(operands[sources[0]])
        elif opcode == "constant":
            values.append(call.graph.number(constant, lane))
        else:
            values.append(_instruction(call, opcode, [values[i] for i in sources], lane))
    return values[-1]


def _activation(call: Call, x: Value, *settings: Value) -> Value | None:
    numbers = [setting.number for setting in settings]
    if call["name"] not in _ACTIVATIONS or call["compute"] != "float32" or None in numbers:
        return None
    name, attributes = _ACTIVATIONS[call["name"]]
    return x.cast("float32").op(name, **attributes(*map(float, numbers)))


def _batch_norm(x: Value, mean: Value, factor: Value, shift: Value) -> Value | None:
    """Finds the parameters behind `(x - mean) * (rsqrt(variance + epsilon) * weight) + shift`, so
    that the reader can fold them into a convolution."""
    per_channel = [*x.shape[1:2], *[1] * (x.rank - 2)]
    if not all(same_shape(each.shape, per_channel) for each in (mean, factor, shift)):
        return None
    mean, factor, shift = ((each.made_by("reshape") or [each])[0] for each in (mean, factor, shift))
    inverse, weight = factor.made_by("multiply") or (factor, None)
    if not (weight and (root := inverse.made_by("rsqrt")) and (terms := root[0].made_by("add"))):
        return None
    variance, epsilon = terms
    vectors = [mean, variance, weight, shift]
    fits = all(
        v.dtype == x.dtype == "float32" and same_shape(v.shape, x.shape[1:2]) for v in vectors
    )
    if not (fits and 2 <= x.rank <= 5 and 0 < (epsilon.number or 0) < LARGEST_EPSILON):
        return None
    graph = x.graph
    unused = [graph.value(x.dtype, mean.shape) for _ in range(4)] + [graph.value("uint8", [0])]
    return graph.add(
        "batch_norm",
        [x, *vectors],
        [graph.value(x.dtype, x.shape), *unused],
        is_test=True,
        momentum=0.9,
        epsilon=float(epsilon.number),
        data_format="NCHW",
        use_global_stats=True,
        trainable_statistics=False,
    )[0]


def elementwise(call: Call, *operands: Value | None) -> Value:
    name, read = call["name"], [x for x in operands if x]
    result: Value | None
    if name == "copy":
        result = read[0]
    elif name == "logical_not":
        result = read[0].cast("bool").op(name)
    elif name.startswith("logical_"):
        result = read[0].cast("bool").binary(name, read[1].cast("bool"))
    elif name == "normalize":
        result = _batch_norm(*read)
    else:
        result = _activation(call, *read)
    return call.sizes.expand((result or _run(call, operands)).cast(call.dtype), call.shape)
