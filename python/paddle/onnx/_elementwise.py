"""Elementwise nodes: ONNX's own operator where it has one, and otherwise their instructions."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from paddle.onnx import _math
from paddle.onnx._call import Call
from paddle.onnx._graph import FLOATS, Inexpressible, Value
from paddle.onnx._layers import batch_normalization, with_bias, with_scale
from paddle.onnx._sizes import same, same_shape


def _rounding(to_whole: Callable[[Value], Value]) -> Callable[[Value], Value]:
    return lambda x: to_whole(x) if x.dtype in FLOATS else x


def multiply_add(x: Any, factor: Any, term: Any) -> Any:
    """For the values of either exporter."""
    product = x if factor.number == 1 else x * factor
    return product if term.number == 0 else product + term


def _operator(kind: str) -> Callable[[Value], Value]:
    return functools.partial(_math.function, kind)


_SAME_NAME = (
    "sqrt", "exp", "log", "sin", "cos", "tan", "asin", "acos", "sinh", "cosh", "tanh", "asinh",
    "acosh", "atanh", "erf", "sigmoid", "softplus",
)  # fmt: skip

# Operands are numbers of one dtype. A comparison gives a bool, which stands for 0 or 1.
_INSTRUCTIONS: dict[str, Callable[..., Value]] = {
    **{name: _operator(name.capitalize()) for name in _SAME_NAME},
    **dict.fromkeys(("copy", "detach", "conj"), lambda x: x),
    **{name: _rounding(_operator(name.capitalize())) for name in ("floor", "ceil", "round")},
    **{f"bit_{k.lower()}": functools.partial(_math.bitwise, k) for k in ("And", "Or", "Xor")},
    "trunc": _rounding(_math.trunc),
    "neg": operator.neg,
    "abs": abs,
    "bit_not": lambda x: -1 - x,
    "relu": lambda x: x.op("Relu") if x.dtype in FLOATS else x.maximum(0),
    "expm1": _math.expm1,
    "log1p": _math.log1p,
    "log2": lambda x: _math.log(x) / math.log(2),
    "log10": lambda x: _math.log(x) / math.log(10),
    "atan": _math.atan,
    "erfinv": _math.erfinv,
    "normal_cdf": lambda x: (_math.function("Erf", x / math.sqrt(2)) + 1) * 0.5,
    "normal_pdf": lambda x: _math.exp(x * x * -0.5) / math.sqrt(2 * math.pi),
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
    "floor_div": _math.floor_divide,
    "mod": _math.remainder,
    "pow": _math.power,
    "max": Value.maximum,
    "min": Value.minimum,
    "atan2": _math.atan2,
    "hypot": _math.hypot,
    "equal": Value.equals,
    "not_equal": lambda x, y: ~x.equals(y),
    "less": operator.lt,
    "less_equal": operator.le,
    "gate": lambda x, y: (x > 0).where(y, 0),
    "leaky": lambda x, slope: (x > 0).where(x, x * slope),
    "shift_left": _math.shift_left,
    "shift_right": _math.shift_right,
    "clamp": _math.clamp,
    "saturate": _math.clamp,
    "mul_add": multiply_add,
}
_ARITY = {
    **dict.fromkeys(("select", "clamp", "saturate", "mul_add"), 3),
    **dict.fromkeys((
        "add", "sub", "mul", "div", "floor_div", "mod", "pow", "max", "min", "atan2", "hypot",
        "equal", "not_equal", "less", "less_equal", "gate", "leaky", "bit_and", "bit_or",
        "bit_xor", "shift_left", "shift_right",
    ), 2),
}  # fmt: skip

# What an instruction comes to when all its operands are bools.
_ON_BOOLS: dict[str, Callable[..., Value]] = {
    **dict.fromkeys(("mul", "min", "bit_and"), operator.and_),
    **dict.fromkeys(("max", "bit_or"), operator.or_),
    **dict.fromkeys(("not_equal", "bit_xor"), operator.xor),
}

# Ops on the truth of their operands.
_LOGICAL: dict[str, Callable[..., Value]] = {
    "logical_not": operator.invert,
    "logical_and": operator.and_,
    "logical_or": operator.or_,
    "logical_xor": operator.xor,
}

# Float ops that are one operator: its name, the opset that it needs, and the attributes that take
# the further operands, which must be constants. Attributes are float32, so float64 cannot use them.
_ACTIVATIONS: dict[str, tuple[str, int, tuple[str, ...], dict[str, Any]]] = {
    "celu": ("Celu", 12, ("alpha",), {}),
    "elu": ("Elu", 11, ("alpha",), {}),
    "gelu": ("Gelu", 20, (), {}),
    "gelu_tanh": ("Gelu", 20, (), {"approximate": "tanh"}),
    "hardsigmoid": ("HardSigmoid", 11, ("alpha", "beta"), {}),
    "hardswish": ("HardSwish", 14, (), {}),
    "leaky_relu": ("LeakyRelu", 11, ("alpha",), {}),
    "mish": ("Mish", 18, (), {}),
    "reciprocal": ("Reciprocal", 11, (), {}),
    "selu": ("Selu", 11, ("gamma", "alpha"), {}),
    "softsign": ("Softsign", 11, (), {}),
}

# These round once at most, so they give the same in float16 as through float32.
_EXACT_IN_FLOAT16 = frozenset({
    "abs", "add", "divide", "exp", "maximum", "minimum", "multiply", "neg", "relu", "sigmoid",
    "sqrt", "subtract", "tanh", "where",
})  # fmt: skip


def code_of(attributes: dict[str, Any]) -> Iterator[tuple[str, list[int], float]]:
    """Each instruction of an elementwise node: its opcode, what it reads, and its constant."""
    for position, opcode in enumerate(attributes["opcodes"].split()):
        sources = attributes["operands"][3 * position :][: _ARITY.get(opcode, 1)]
        yield opcode, sources, attributes["constants"][position]


def _holds(dtype: str, x: Value) -> bool:
    """Whether `dtype` is certain to hold the values of `x`."""
    if x.array is None:
        return x.dtype in (dtype, "bool")
    with np.errstate(all="ignore"):
        return bool((x.array.astype(dtype) == x.array).all())


def _lane(call: Call, operands: Sequence[Value]) -> str:
    """The dtype that the instructions run in, as in the kernels."""
    compute = call["compute"]
    if compute not in FLOATS:
        wide = any(x.dtype == "int64" and not _holds("int32", x) for x in operands)
        return "int64" if wide or compute == "int64" else "int32"
    keeps_half = compute == "float16" and call["name"] in _EXACT_IN_FLOAT16
    if compute == "float64" or (keeps_half and all(_holds(compute, x) for x in operands)):
        return compute
    return "float32"


def _activation(call: Call, x: Value, *settings: Value) -> Value | None:
    name, numbers = call["name"], [setting.number for setting in settings]
    if name == "leaky_relu" and numbers[0] is None and same_shape(x.shape, call.shape):
        return x.cast("float32").op("PRelu", settings[0].cast("float32"))
    if None in numbers:
        return None
    # Past 20, softplus is the identity in float32.
    if name == "softplus" and numbers[0] == 1 and numbers[1] >= 20:
        return x.cast("float32").op("Softplus")
    if name == "gelu" and call.graph.opset < 20:  # Runtimes fuse it only in this order.
        x = x.cast("float32")
        return x * 0.5 * ((x / math.sqrt(2)).op("Erf") + 1)
    if name not in _ACTIVATIONS:
        return None
    kind, since, attributes, fixed = _ACTIVATIONS[name]
    if call.graph.opset < since:
        return None
    given = dict(zip(attributes, map(float, numbers), strict=True))
    return x.cast("float32").op(kind, **given, **fixed)


def _run(call: Call, operands: Sequence[Value | None], lane: str) -> tuple[Value, list[Value]]:
    """The result of a node's code, and the operands that it read."""
    values: list[Value] = []
    read: list[Value] = []
    for opcode, sources, constant in code_of(call.attributes):
        if opcode == "input":
            x = operands[sources[0]]
            assert x is not None
            read.append(x)
            values.append(x if x.dtype == "bool" else x.cast(lane))
        elif opcode == "constant":
            values.append(call.graph.constant(constant, lane))
        else:
            values.append(_instruction(opcode, [values[source] for source in sources], lane))
    return values[-1], read


def _instruction(opcode: str, arguments: list[Value], lane: str) -> Value:
    if opcode == "select":
        condition, chosen, other = arguments
        return condition.cast("bool").where(chosen.cast(lane), other.cast(lane))
    if opcode in _ON_BOOLS and all(x.dtype == "bool" for x in arguments):
        return _ON_BOOLS[opcode](*arguments)
    if opcode not in _INSTRUCTIONS:
        raise Inexpressible(f"ONNX has no {opcode}")
    return _INSTRUCTIONS[opcode](*(x.cast(lane) for x in arguments))


def _spans(operands: Sequence[Value], call: Call) -> bool:
    """Whether the operands broadcast to the whole shape of the result."""
    return len(call.shape) <= max((x.rank for x in operands), default=0) and all(
        same(size, 1) or any(x.rank >= back and not same(x.shape[-back], 1) for x in operands)
        for back, size in enumerate(reversed(call.shape), 1)
    )


def elementwise(call: Call, *operands: Value | None) -> Value:
    name, read = call["name"], [x for x in operands if x]
    lane = _lane(call, read)
    result = None
    if name == "copy":
        result = read[0]
    elif name in _LOGICAL:
        result = _LOGICAL[name](*(x.cast("bool") for x in read))
    elif name == "isnan" and lane in FLOATS:
        result = read[0].is_nan()
    elif name == "normalize":
        result = batch_normalization(*read)
    elif name == "add" and lane == read[0].dtype:
        result = with_bias(*read)
    elif name == "scale" and len(read) == 3 and lane == read[0].dtype:
        result = with_scale(*read)
    elif lane == "float32":
        result = _activation(call, *read)
    if result is None:
        result, read = _run(call, operands, lane)
    result = result.cast(call.dtype)
    return result if _spans(read, call) else call.sizes.expand(result, call.shape)
