"""Roundings and the products between them, as QuantizeLinear and DequantizeLinear.

Each function here gives None for a case that it leaves to the plain rule, which computes the same
values in floats. onnxruntime runs a convolution on integers only if DequantizeLinear gives all its
operands and QuantizeLinear takes its result, so batch norm is folded into the scales first.

Without VNNI, its products of uint8 and int8 saturate unless the uint8 stay below 128. So unsigned
activations are clipped to that, and the weights that meet signed ones are written as uint8.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from paddle import _C
from paddle.onnx import _layers
from paddle.onnx._call import Call
from paddle.onnx._graph import Graph, Source, Value
from paddle.onnx._sizes import is_empty, same_shape

_FIRST_OPSET = 13  # with a scale for each channel
_MOVES = ("reshape", "transpose", "slice", "split", "broadcast", "take", "max_pool")
_RECTIFIERS = ("relu", "relu6", "sigmoid", "hardsigmoid")
_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "add": np.add,
    "copy": np.asarray,
    "divide": np.divide,
    "maximum": np.maximum,
    "multiply": np.multiply,
    "quantize": lambda x, step, low, high: np.nan_to_num(x / step).round().clip(low, high),
    "rsqrt": lambda x: 1 / np.sqrt(x),
}


def _known(x: Value | None) -> np.ndarray | None:
    """The elements of a value that follows from weights and constants."""
    if x is None or x.array is not None:
        return None if x is None else x.array
    if x.name in x.graph.main.initializers:
        return np.asarray(x.graph.main.initializers[x.name])
    if not x.source or x.source.op not in (*_ARITHMETIC, "reshape", "broadcast"):
        return None
    operands: list[Any] = []
    for operand in x.source.inputs:
        operands.append(_known(operand))
        if operands[-1] is None:
            return None
    if x.source.op in _ARITHMETIC:
        with np.errstate(all="ignore"):
            return np.asarray(_ARITHMETIC[x.source.op](*operands), x.dtype)
    return (np.reshape if x.source.op == "reshape" else np.broadcast_to)(operands[0], x.shape)


def _positive(x: Value) -> float | None:
    known = _known(x) if x.dtype == "float32" else None
    return known.item() if known is not None and known.size == 1 and known.item() > 0 else None


# Activations


class _Rounding(NamedTuple):
    x: Value
    step: float
    low: int
    high: int


def _rounding_behind(y: Value) -> _Rounding | None:
    return y.attributes["rounding"] if y.made_by("rounding") else None


def _is_unsigned(x: Value) -> bool:
    def find() -> bool:
        if rounding := _rounding_behind(x):
            return rounding.low == 0
        if x.array is not None or not x.source:
            return x.array is not None and bool((x.array >= 0).all())
        op, inputs = x.source.op, x.source.inputs
        if op in (*_MOVES, "avg_pool", "mean"):
            return _is_unsigned(inputs[0])
        joins = op in ("add", "multiply", "scale", "concat", "unslice")
        return op in _RECTIFIERS or (joins and all(map(_is_unsigned, inputs)))

    return x.graph.once(("is_unsigned", x.name), find)


def _rectified(x: Value) -> Value:
    return x.op("Relu").shaped(x.shape).described(Source("relu", [x], {}))


def _rounded(x: Value, step: float, low: int, high: int) -> Value:
    if operands := x.made_by("relu6"):  # The runtime would not merge that with the rounding.
        return _rounded(_rectified(operands[0]), step, 0, min(high, round(6 / step)))
    graph, low = x.graph, 0 if _is_unsigned(x) else low
    earlier = _rounding_behind(x)
    if earlier and earlier.step == step and low <= earlier.low and earlier.high <= high:
        return x
    zero = 128 if low else 0
    form = [graph.constant(step, "float32"), graph.constant(zero, "uint8")]
    (levels,) = graph.add("QuantizeLinear", [x, *form], ["uint8"])
    if (low + zero, high + zero) != (0, 255):
        bounds = [graph.constant(bound + zero, "uint8") for bound in (low, high)]
        (levels,) = graph.add("Clip", [levels, *bounds], ["uint8"])
    (y,) = graph.add("DequantizeLinear", [levels, *form], ["float32"])
    source = Source("rounding", [x], {"rounding": _Rounding(x, step, low, high)})
    return y.shaped(x.shape).described(source)


def _dequantize(call: Call, levels: Value, step: Value) -> Value | None:
    if not (operands := levels.made_by("quantize")) or levels.dtype != "int8":
        return None
    x, own_step, low, high = operands
    size = _positive(step)
    if size is None or size != _positive(own_step) or None in (low.number, high.number):
        return None
    fits = x.dtype == "float32" and same_shape(x.shape, call.shape)
    return _rounded(x, size, low.number, high.number) if fits else None


def _relu(call: Call, y: Value) -> Value | None:
    """Before a rounding, the runtime merges it with that."""
    rounding = _rounding_behind(y)
    return rounding and _rounded(_rectified(rounding.x), rounding.step, 0, rounding.high)


def _expect_range(call: Call, x: Value, bound: Value) -> Value:
    """A matrix product can give floats, and so needs no rounding."""
    size, product = _positive(bound), _product_behind(x)
    return _rounded(x, size / 127, -128, 127) if size and product and not product.axis else x


def needless_ranges(program: _C.Program) -> set[int]:
    """The results of the `expect_range` nodes that another rounding follows, or that the program
    gives out."""

    def name(node: _C.Node) -> str:
        if node.op == "max_pool" and node.attributes["adaptive"]:
            return "adaptive_max_pool"
        return str(node.attributes["name"]) if node.op == "elementwise" else node.op

    nodes = [(name(node), node) for node in program.nodes]
    readers = defaultdict(list)
    for op, node in nodes:
        for value in node.inputs:
            readers[value].append((op, node.outputs))

    def is_settled(value: int, is_bare: bool = True) -> bool:
        """The runtime moves a rounding back over these ops."""
        if len(readers[value]) != 1:
            return not readers[value]
        ((op, outputs),) = readers[value]
        if op in ("expect_range", "max_pool", "reshape", "transpose", "relu", "relu6"):
            return is_settled(outputs[0], is_bare and op == "expect_range")
        return op == "quantize" or (op == "normalize" and is_bare)

    noted = (node.outputs[0] for op, node in nodes if op == "expect_range")
    return set(filter(is_settled, noted))


# Products


class _Product(NamedTuple):
    """x * (levels * steps) + bias, with a step and a bias for each output."""

    call: Call
    x: Value
    levels: np.ndarray
    steps: np.ndarray
    bias: np.ndarray | None

    @property
    def axis(self) -> int:
        return int(self.levels.ndim == 2)

    def per_output(self, values: np.ndarray) -> np.ndarray:
        return values.reshape(-1, *[1] * (self.levels.ndim - 1 - self.axis))


def _product_behind(y: Value) -> _Product | None:
    return y.attributes["product"] if y.made_by("int8_product") else None


def _stored(graph: Graph, levels: np.ndarray, steps: np.ndarray, zero: int, axis: int) -> Value:
    dtype = "uint8" if zero else levels.dtype.name
    inputs = [
        graph.constant(levels.astype("int32") + zero, dtype),
        graph.constant(steps, "float32"),
    ]
    if dtype != "int32":
        inputs.append(graph.constant([zero] * len(steps), dtype))
    return graph.add("DequantizeLinear", inputs, ["float32"], axis=axis)[0].shaped(levels.shape)


def _write(product: _Product) -> Value:
    call, x, levels, exact, bias = product
    rounding = _rounding_behind(x.origin())
    assert rounding
    # Steps are positive, and large enough for the bias to fit 32 bits.
    least = np.maximum(0 if bias is None else np.abs(bias) / rounding.step / 2**30, 2.0**-64)
    steps = np.maximum(np.abs(exact), 2 ** np.ceil(np.log2(least))).astype("float32")
    levels = (levels * product.per_output(exact / steps)).round().clip(-128, 127).astype("int8")
    weight = _stored(x.graph, levels, steps, 128 if rounding.low else 0, product.axis)

    added = None
    if bias is not None and product.axis and x.rank > 2:
        added = x.graph.constant(bias, "float32")  # Only Gemm has an operand for it.
    elif bias is not None:
        unit = steps * np.float32(rounding.step)
        added = _stored(x.graph, (bias / unit).round().astype("int32"), unit, 0, 0)
    y = (_layers.matmul if product.axis else _layers.conv)(call, x, weight, added)
    return y.shaped(call.shape).described(Source("int8_product", [x], {"product": product}))


def _multiply(call: Call, x: Value, weight: Value, bias: Value | None = None) -> Value | None:
    operands = weight.made_by("dequantize")
    is_matmul = "strides" not in call.attributes
    if not operands or operands[0].dtype != "int8" or not _rounding_behind(x.origin()):
        return None
    levels, steps, terms = map(_known, (*operands, bias))
    if levels is None or steps is None or (bias and terms is None) or is_empty(x.shape):
        return None
    axis = int(is_matmul)
    shape = (1,) * (levels.ndim - steps.ndim) + steps.shape
    if (is_matmul and levels.ndim != 2) or steps.size != shape[axis]:
        return None
    return _write(
        _Product(call, x, levels, np.broadcast_to(steps.ravel(), levels.shape[axis]), terms)
    )


def _normalize(call: Call, y: Value, *norm: Value) -> Value | None:
    product = _product_behind(y)
    if not product or (product.axis and y.rank != 2):
        return None
    values = [_known(each) for each in norm]
    shapes = ((), product.per_output(product.steps).shape[: y.rank - 1])
    if any(each is None or each.shape not in shapes for each in values):
        return None
    mean, factor, shift = (np.ravel(each) for each in values)  # type: ignore[arg-type]
    bias = ((0 if product.bias is None else product.bias) - mean) * factor + shift
    if not np.isfinite(bias).all():
        return None
    return _write(product._replace(steps=product.steps * factor, bias=bias))


_RULES: dict[str, Callable[..., Value | None]] = {
    "conv": _multiply,
    "dequantize": _dequantize,
    "expect_range": _expect_range,
    "matmul": _multiply,
    "normalize": _normalize,
    "relu": _relu,
}


def lower(name: str, call: Call, operands: list[Any]) -> Value | None:
    """The result of the op of this name, if it is part of a quantized model."""
    if name not in _RULES or call.dtype != "float32" or call.graph.opset < _FIRST_OPSET:
        return None
    return _RULES[name](call, *operands)
