"""Products, convolutions and norms."""

from __future__ import annotations

from typing import Any

from paddle.onnx._call import Call
from paddle.onnx._graph import FLOATS, Inexpressible, Source, Value
from paddle.onnx._sizes import is_empty, is_static, same, same_shape, with_size


def untransposed(matrix: Value) -> Value | None:
    """The matrix that this one is the transpose of, if the program has it."""
    operands = matrix.made_by("transpose")
    return operands[0] if operands and matrix.attributes["permutation"] == [1, 0] else None


def matmul(call: Call, x: Value, y: Value, bias: Value | None = None) -> Value:
    if is_empty(x.shape):
        product = call.full(0)
    elif bias and len(call.shape) == 2 and x.dtype in FLOATS:
        rows = untransposed(y)
        return x.op("Gemm", rows, bias, transB=1) if rows else x.op("Gemm", y, bias)
    else:
        product = x @ y
    return product + bias if bias else product


def det(call: Call, x: Value) -> Value:
    if x.dtype == "float64":
        raise Inexpressible("runtimes have no float64 determinant; use float32")
    return call.full(1) if is_empty(x.shape) else x.cast("float32").op("Det").cast(call.dtype)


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
        window["output_padding"] = extra
        image = x.op("ConvTranspose", weight, **window)
        return image.described(Source("ConvTranspose", [x, weight], window))
    # The gradient for an image of unknown size: the largest that it can be, cut down.
    most = [stride - 1 for stride in call["strides"]]
    image = x.op("ConvTranspose", weight, output_padding=most, **window)
    return image.op("Slice", [0] * x.rank, call.sizes.vector(call.shape))


def _spelled_out(x: Value, weight: Value | None, bias: Value | None, epsilon: float) -> Value:
    """A layer norm, in the operators and the order that runtimes fuse."""
    centred = x - x.along("ReduceMean", [-1])
    y = centred / (centred.op("Pow", 2).along("ReduceMean", [-1]) + epsilon).op("Sqrt")
    y = y * weight.widened() if weight else y
    return y + bias.widened() if bias else y


def layer_norm(
    call: Call, x: Value, weight: Value | None = None, bias: Value | None = None
) -> Value:
    if any(call.wanted[1:]):
        raise Inexpressible("ONNX has no operator for its gradient")
    if call.graph.opset < 17:
        return _spelled_out(x.widened(), weight, bias, call["epsilon"]).cast(call.dtype)
    if any(parameter and parameter.dtype != x.dtype for parameter in (weight, bias)):
        x, weight, bias = x.widened(), weight and weight.widened(), bias and bias.widened()
    weight = weight or call.sizes.full(call.shape[-1:], 1, x.dtype)
    y = x.op("LayerNormalization", weight, bias, axis=-1, epsilon=call["epsilon"])
    return y.cast(call.dtype)


def batch_normalization(x: Value, mean: Value, factor: Value, shift: Value) -> Value | None:
    """Finds the parameters behind `(x - mean) * factor + shift`, where the factor is
    `rsqrt(variance + epsilon) * weight`. None if the program no longer shows them."""
    mean, factor, shift = (each.before("reshape") for each in (mean, factor, shift))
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


def _per_channel(operand: Value, image: Value) -> Value | None:
    """The vector behind an operand that has a value for each channel of `image`."""
    vector = operand.before("reshape")
    shape = [*[1] * (image.rank - operand.rank), *operand.shape]
    fits = same_shape(shape, with_size([1] * image.rank, 1, image.shape[1]))
    return vector if fits and vector.rank == 1 and vector.dtype == image.dtype else None


def with_bias(image: Value, term: Value) -> Value | None:
    """`image + term`, if that is a transposed convolution and its bias."""
    if (operands := image.made_by("ConvTranspose")) and (bias := _per_channel(term, image)):
        return image.graph.op("ConvTranspose", *operands, bias, **image.attributes)
    return None


def with_scale(image: Value, factor: Value, term: Value) -> Value | None:
    """`image * factor + term`, if that is an instance norm and its parameters."""
    if not (operands := image.made_by("InstanceNormalization")):
        return None
    vectors = [_per_channel(each, image) for each in (factor, term)]
    if not all(vectors):
        return None
    return operands[0].op("InstanceNormalization", *vectors, **image.attributes)


def _normalized_groups(call: Call, rows: Value) -> Value | None:
    """An instance or group norm is a layer norm of a row for each run of an image's channels."""
    operands = rows.made_by("layer_norm")
    if not operands or any(operands[1:]) or not (images := operands[0].made_by("reshape")):
        return None
    (x,), settings = images, {"epsilon": rows.attributes["epsilon"]}
    if x.rank < 3 or rows.rank != 2 or not same_shape(x.shape, call.shape):
        return None
    batch, channels = x.shape[:2]
    counts = range(1, channels + 1) if isinstance(channels, int) else ()
    groups = next((count for count in counts if same(batch * count, rows.shape[0])), None)
    if groups is None or x.dtype != "float32":
        return None
    plain = [call.graph.constant([value] * groups, x.dtype) for value in (1, 0)]
    if groups == channels:
        y = x.op("InstanceNormalization", *plain, **settings)
        return y.described(Source("InstanceNormalization", [x], settings))
    # Runtimes know this form as a group norm.
    length = rows.shape[1] if is_static(rows.shape[1:]) else -1
    y = x.op("Reshape", [0, groups, length]).op("InstanceNormalization", *plain, **settings)
    return y.op("Reshape", x.op("Shape", dtype="int64"))


def reshape(call: Call, x: Value) -> Value:
    return _normalized_groups(call, x) or call.sizes.reshape(x, call.shape)


def _softmax(x: Value, log: bool, axis: int) -> Value:
    return x.op("LogSoftmax" if log else "Softmax", axis=axis)


def softmax(call: Call, x: Value) -> Value:
    return _softmax(x, call["log"], x.rank - 1)


def transpose(call: Call, x: Value) -> Value:
    """A softmax along an inner axis stands between two transposes, which opset 13 does without."""
    order, rows = call["permutation"], x.made_by("softmax")
    if rows and (scores := rows[0].made_by("transpose")) and call.graph.opset >= 13:
        first = rows[0].attributes["permutation"]
        if [first[axis] for axis in order] == list(range(x.rank)):
            return _softmax(scores[0], x.attributes["log"], first[-1])
    return x.transpose(*order) if x.rank > 1 else x
