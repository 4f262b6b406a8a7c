"""Products, convolutions and norms."""

from __future__ import annotations

from typing import Any

from paddle.onnx._call import Call
from paddle.onnx._graph import FLOATS, Inexpressible, Value
from paddle.onnx._sizes import is_empty, is_static


def untransposed(matrix: Value) -> Value | None:
    """The matrix that this one is the transpose of, if the program has it."""
    operands = matrix.made_by("transpose")
    swapped = matrix.source and matrix.source.attributes.get("permutation") == [1, 0]
    return operands[0] if operands and swapped else None


def matmul(call: Call, x: Value, y: Value, bias: Value | None = None) -> Value:
    if is_empty(x.shape):
        product = call.full(0)
    elif bias and len(call.shape) == 2 and x.dtype in FLOATS:
        rows = untransposed(y)
        return x.op("Gemm", rows, bias, transB=1) if rows else x.op("Gemm", y, bias)
    else:
        product = x @ y
    return product + bias if bias else product


def _window(call: Call, weight: Value) -> dict[str, Any]:
    if weight.dtype == "float64":
        raise Inexpressible("runtimes have no float64 convolution; use float32")
    kernel = weight.shape[2:]
    return {
        "strides": call["strides"],
        "pads": call["pad_before"] + call["pad_after"],
        "dilations": call["dilations"],
        "group": call["groups"],
        **({"kernel_shape": list(kernel)} if is_static(kernel) else {}),
    }


def conv(call: Call, x: Value, weight: Value, bias: Value | None = None) -> Value:
    if not is_empty(x.shape):
        return x.op("Conv", weight, bias, **_window(call, weight))
    if not bias:
        return call.full(0)
    return call.sizes.expand(bias.unsqueeze(*range(1, x.rank - 1)), call.shape)


def conv_transpose(call: Call, x: Value, weight: Value) -> Value:
    if is_empty(x.shape):
        return call.full(0)
    window = _window(call, weight)
    extra = [
        call.shape[axis + 2]
        - (x.shape[axis + 2] - 1) * stride
        - ((weight.shape[axis + 2] - 1) * call["dilations"][axis] + 1)
        + call["pad_before"][axis]
        + call["pad_after"][axis]
        for axis, stride in enumerate(call["strides"])
    ]
    if is_static(extra):
        return x.op("ConvTranspose", weight, output_padding=extra, **window)
    # The gradient for an image of unknown size: the largest that it can be, cut down.
    most = [stride - 1 for stride in call["strides"]]
    image = x.op("ConvTranspose", weight, output_padding=most, **window)
    return image.op("Slice", [0] * x.rank, call.sizes.vector(call.shape))


def layer_norm(
    call: Call, x: Value, weight: Value | None = None, bias: Value | None = None
) -> Value:
    if any(call.wanted[1:]):
        raise Inexpressible("ONNX has no operator for its gradient")
    if any(parameter and parameter.dtype != x.dtype for parameter in (weight, bias)):
        x, weight, bias = x.widened(), weight and weight.widened(), bias and bias.widened()
    weight = weight or call.sizes.full(call.shape[-1:], 1, x.dtype)
    y = x.op("LayerNormalization", weight, bias, axis=-1, epsilon=call["epsilon"])
    return y.cast(call.dtype)


def batch_normalization(x: Value, mean: Value, factor: Value, shift: Value) -> Value | None:
    """Finds the parameters behind `(x - mean) * factor + shift`, where the factor is
    `rsqrt(variance + epsilon) * weight`. None if the program no longer shows them."""
    mean, factor, shift = ((each.made_by("reshape") or [each])[0] for each in (mean, factor, shift))
    inverse, weight = factor.made_by("multiply") or (factor, None)
    if not (root := inverse.made_by("rsqrt")) or not (terms := root[0].made_by("add")):
        return None
    variance, epsilon = terms
    # The operator's epsilon is a float32.
    if epsilon.number is None or x.dtype == "float64":
        return None
    vectors = [each for each in (weight, shift, mean, variance) if each and each.number is None]
    if not all(each.rank == 1 and is_static(each.shape) for each in vectors):
        return None
    if shift.number is not None:
        shift = x.graph.constant([shift.number] * mean.shape[0], mean.dtype)
    weight = weight or x.graph.constant([1] * mean.shape[0], mean.dtype)
    operands = [x, weight, shift, mean, variance]
    if any(each.dtype != x.dtype for each in operands):
        operands = [each.widened() for each in operands]
    return x.graph.op("BatchNormalization", *operands, epsilon=float(epsilon.number))


def softmax(call: Call, x: Value) -> Value:
    return x.op("LogSoftmax" if call["log"] else "Softmax", axis=x.rank - 1)
