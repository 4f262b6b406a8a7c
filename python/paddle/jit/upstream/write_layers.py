"""Products, convolutions, pooling, norms and recurrences."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

from paddle.jit.upstream.write_graph import Call, Inexpressible, Source, Value, longs
from paddle.jit.upstream.write_tensors import cut, reduced, widened, zero_padded
from paddle.onnx._sizes import Size, is_empty, is_static

LARGEST_EPSILON = 1e-3  # that PaddlePaddle's norms take


def matmul(call: Call, x: Value, y: Value, bias: Value | None = None) -> Value:
    if is_empty(x.shape):
        product = call.sizes.full(call.shape, 0, call.dtype)
    else:
        product = call.op("matmul", x, y, transpose_x=False, transpose_y=False)
    return product + bias if bias else product


def _along_rows(reduction: str, x: Value) -> Value:
    return reduced(reduction, widened(x), [x.rank - 1], keepdim=True)


def layer_norm(
    call: Call, x: Value, weight: Value | None = None, bias: Value | None = None
) -> Value:
    graph, wide = call.graph, "float64" if x.dtype == "float64" else "float32"
    if call["epsilon"] >= LARGEST_EPSILON:
        centred = x.cast(wide) - _along_rows("mean", x)
        y = centred * (_along_rows("mean", centred * centred) + call["epsilon"]).op("rsqrt")
        y = y * weight.cast(wide) if weight else y
        return (y + bias.cast(wide) if bias else y).cast(call.dtype)
    rows = call.sizes.reshape(x, [1, *x.shape]) if x.rank == 1 else x
    results = [graph.value(wide, shape) for shape in (rows.shape, *[rows.shape[:-1]] * 2)]
    inputs = [each and each.cast(wide) for each in (rows, weight, bias)]
    settings = {"epsilon": call["epsilon"], "begin_norm_axis": rows.rank - 1}
    y = graph.add("layer_norm", inputs, results, **settings)[0]
    return call.sizes.reshape(y, call.shape).cast(call.dtype)


def softmax(call: Call, x: Value) -> Value:
    if not call["log"]:
        return x.op("softmax", axis=-1)
    # The operator `log_softmax` gives nothing under -64.
    shifted = widened(x) - _along_rows("max", x)
    return (shifted - _along_rows("sum", shifted.op("exp")).op("log")).cast(call.dtype)


# Windows. There are no operators for one spatial axis, so such an image gets a height of 1.


def _as_image(x: Value) -> Value:
    return x.unsqueeze(2) if x.rank == 3 else x


def _per_axis(values: list[Size], filler: int) -> list[Size]:
    return [filler, *values] if len(values) == 1 else values


def _windowed(call: Call, name: str, x: Value, *others: Value, **attributes: Any) -> Value:
    """`name` has a gap for the number of spatial axes."""
    x = _as_image(x)
    shape = [*call.shape[:2], *_per_axis(call.shape[2:], 1)]
    layout = "NCHW" if x.rank == 4 else "NCDHW"
    settings = {**attributes, "padding_algorithm": "EXPLICIT", "data_format": layout}
    y = x.to(shape, name.format(x.rank - 2), *others, **settings)
    return y.squeeze(2) if len(call.shape) == 3 else y


def _paddings(before: list[int], after: list[int]) -> list[int]:
    before, after = _per_axis(before, 0), _per_axis(after, 0)
    return before if before == after else [n for p in zip(before, after, strict=True) for n in p]


def _convolution(call: Call) -> dict[str, Any]:
    return {
        "strides": _per_axis(call["strides"], 1),
        "paddings": _paddings(call["pad_before"], call["pad_after"]),
        "dilations": _per_axis(call["dilations"], 1),
        "groups": call["groups"],
    }


def conv(call: Call, x: Value, weight: Value, bias: Value | None = None) -> Value:
    y = _windowed(call, "conv{}d", x, _as_image(weight), **_convolution(call))
    return y + call.sizes.reshape(bias, [1, *bias.shape, *[1] * (x.rank - 2)]) if bias else y


def conv_transpose(call: Call, x: Value, weight: Value) -> Value:
    before, after = call["pad_before"], call["pad_after"]
    reach = zip(x.shape[2:], weight.shape[2:], call["strides"], call["dilations"], strict=True)
    least = [(size - 1) * stride + (k - 1) * gap + 1 for size, k, stride, gap in reach]
    least = [size - a - b for size, a, b in zip(least, before, after, strict=True)]
    extra = [size - other for size, other in zip(call.shape[2:], least, strict=True)]
    wanted: dict[int, tuple[Size, Size, int]] = {}
    if not is_static(extra):
        # The gradient for an image of unknown size: the largest that it can be, cut down.
        extra = [stride - 1 for stride in call["strides"]]
        wanted = {axis: (0, call.shape[axis], 1) for axis in range(2, x.rank)}
        shape = [*call.shape[:2], *(a + b for a, b in zip(least, extra, strict=True))]
        call = replace(call, results=[(call.dtype, shape)])
    settings = {**_convolution(call), "output_padding": _per_axis(extra, 0) if any(extra) else []}
    if x.rank == 5:
        y = _windowed(call, "conv{}d_transpose", x, weight, output_size=[], **settings)
    else:
        no_size = call.graph.ints([])
        y = _windowed(call, "conv{}d_transpose", x, _as_image(weight), no_size, **settings)
    return cut(call.sizes, y, wanted)


def _pooling(call: Call) -> tuple[list[Size], list[int], list[int]]:
    """The window, or the size of an adaptive result; the strides; the paddings."""
    if call["adaptive"]:
        window = _per_axis(call.shape[2:], 1)
        return window, [1] * len(window), [0] * len(window)
    paddings = _paddings(call["pad_before"], call["pad_after"])
    return _per_axis(call["window"], 1), _per_axis(call["strides"], 1), paddings


def _pool(call: Call, kind: str, x: Value, exclusive: bool) -> Value:
    window, strides, paddings = _pooling(call)
    settings = {
        "strides": longs(strides),
        "paddings": longs(paddings),
        "ceil_mode": call["ceil_mode"],
        "exclusive": exclusive,
        "pooling_type": kind,
        "global_pooling": False,
        "adaptive": call["adaptive"],
    }
    if x.rank < 5:
        return _windowed(call, "pool{}d", x, call.sizes.vector(window), **settings)
    if not is_static(window):
        raise Inexpressible("pool3d needs a result of known size")
    return _windowed(call, "pool{}d", x, kernel_size=longs(window), **settings)


def max_pool(call: Call, x: Value) -> list[Value]:
    maxima = _pool(call, "max", x, True)
    window, strides, paddings = _pooling(call)
    if not is_static(window) or len(paddings) > len(window):
        if call["adaptive"]:
            raise Inexpressible("it needs a result of known size")
        return [maxima, call.missing(1, "its positions need even padding")]
    graph, image = call.graph, _as_image(x)
    results = [graph.value(dtype, _as_image(maxima).shape) for dtype in (x.dtype, "int32")]
    with_positions = graph.add(
        f"max_pool{image.rank - 2}d_with_index",
        [image],
        results,
        kernel_size=window,
        strides=strides,
        paddings=paddings,
        global_pooling=False,
        adaptive=call["adaptive"],
        ceil_mode=call["ceil_mode"],
    )
    found, positions = (y.squeeze(2) if x.rank == 3 else y for y in with_positions)
    # Only this operator has adaptive windows for maxima.
    return [found if call["adaptive"] else maxima, positions]


def avg_pool(call: Call, x: Value) -> Value:
    before, after, divisor = call["pad_before"], call["pad_after"], call["divisor"]
    exclusive = call["exclusive"] and not divisor
    if call["ceil_mode"] and (divisor or (before != after and not exclusive)):
        raise Inexpressible("with ceil_mode, PaddlePaddle's operator would divide by another count")
    if before != after and not exclusive:  # The operator would count the leading padding twice.
        x, none = zero_padded(call.sizes, x, [0, 0, *before], [0, 0, *after]), [0] * len(before)
        call = replace(call, attributes={**call.attributes, "pad_before": none, "pad_after": none})
    means = _pool(call, "avg", x, exclusive)
    return means * (math.prod(call["window"]) / divisor) if divisor else means


# Recurrences


def _rnn(
    call: Call, mode: str, shares: Value, states: list[Value], weight: Value, bias: Value | None
) -> list[Value]:
    """Every h, then the last states. The operator takes in the product that feeds it."""
    product, graph = shares.made_by("matmul"), call.graph
    if not product or product[1].rank != 2 or not is_static(product[1].shape):
        raise Inexpressible("its input weights are not at hand")
    x, columns, input_bias = product[0], product[1], (*product, None)[2]
    zeros = graph.number(0, x.dtype, columns.shape[1:])
    rows = columns.made_by("transpose") or [columns.transpose([1, 0])]
    weights = graph.combine([rows[0], weight, input_bias or zeros, bias or zeros])
    initial = [state.unsqueeze(0) for state in states]
    last = [graph.value(x.dtype, state.shape) for state in initial]
    history, unused = graph.value(x.dtype, call.shape), graph.number(0, "uint8")
    graph.add(
        "rnn",
        [x, graph.combine(initial), weights, None, unused],
        [history, graph.value("uint8", []), both := graph.list_of(last), graph.value("uint8", [])],
        dropout_prob=0.0,
        is_bidirec=False,
        input_size=columns.shape[0],
        hidden_size=weight.shape[1],
        num_layers=1,
        mode=mode,
        seed=0,
        is_test=True,
    )
    return [history, *graph.add("0.split", [both], last)]


def lstm(call: Call, shares: Value, h: Value, c: Value, weight_hh: Value) -> list[Value]:
    every_h, _, last_c = _rnn(call, "LSTM", shares, [h, c], weight_hh, None)
    every_c = call.missing(1, "the operator gives the last cell state only, and no sequence_length")
    every_c.source = Source("history", [last_c], {})
    return [every_h, every_c]


def recurrence(
    call: Call, shares: Value, h: Value, weight_hh: Value, bias_hh: Value | None = None
) -> Value:
    return _rnn(call, call["mode"], shares, [h], weight_hh, bias_hh)[0]
