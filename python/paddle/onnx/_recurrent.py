"""Recurrences. Each takes in the product that feeds it, as ONNX's operators expect."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from paddle.onnx._call import Call
from paddle.onnx._graph import Source, Value
from paddle.onnx._layers import untransposed
from paddle.onnx._math import sigmoid, tanh

# The operator, where its gates are among ours, and its attributes.
_OPERATORS: dict[str, tuple[str, list[int], dict[str, Any]]] = {
    "LSTM": ("LSTM", [0, 3, 1, 2], {}),
    "GRU": ("GRU", [1, 0, 2], {"linear_before_reset": 1}),
    "RNN_TANH": ("RNN", [0], {}),
    "RNN_RELU": ("RNN", [0], {"activations": ["Relu"]}),
}


def _fused(
    mode: str, shares: Value, states: Sequence[Value], weight_hh: Value, bias_hh: Value | None
) -> list[Value] | None:
    """Every h, then the last states with an axis for time. None if runtimes cannot do it."""
    product, hidden = shares.made_by("matmul"), weight_hh.shape[1]
    if not product or shares.dtype == "float64" or not isinstance(hidden, int):
        return None
    x, columns, bias_ih = product
    if columns.rank != 2:
        return None
    graph = shares.graph
    kind, gates, attributes = _OPERATORS[mode]
    dtype = "float32" if shares.dtype == "bfloat16" else shares.dtype

    def arranged(parameter: Value | None) -> Value:
        """Runtimes fold this once, and the file keeps the weight as the layer has it."""
        if parameter is None:
            return graph.constant(np.zeros((1, len(gates) * hidden)), dtype)
        pieces = parameter.split([hidden] * len(gates), 0) if len(gates) > 1 else [parameter]
        return graph.concat([pieces[gate] for gate in gates], 0).unsqueeze(0).cast(dtype)

    inputs = [
        x.cast(dtype),
        arranged(untransposed(columns) or columns.transpose(1, 0)),
        arranged(weight_hh),
        graph.concat([arranged(bias_ih), arranged(bias_hh)], 1),
        None,
        *(state.unsqueeze(0).cast(dtype) for state in states),
    ]
    dtypes = [dtype] * (len(states) + 1)
    history, *last = graph.add(kind, inputs, dtypes, hidden_size=hidden, **attributes)
    return [each.cast(shares.dtype) for each in (history.squeeze(1), *last)]


def _scan(shares: Value, states: Sequence[Value], step: Callable[..., list[Value]]) -> list[Value]:
    """Each state at every step, where `states = step(share, *states)`."""
    graph, inputs = shares.graph, [x.widened() for x in (*states, shares)]
    dtype = inputs[0].dtype
    body = graph.subgraph([(dtype, None)] * len(inputs), lambda *x: step(x[-1], *x[:-1]) * 2)
    results = graph.add("Scan", inputs, [dtype] * 2 * len(states), body=body, num_scan_inputs=1)
    return [history.cast(shares.dtype) for history in results[len(states) :]]


def _gates(joined: Value, count: int) -> list[Value]:
    equal_parts: dict[str, Any] = {"num_outputs": count} if joined.graph.opset >= 18 else {}
    return joined.graph.add("Split", [joined], [joined.dtype] * count, axis=1, **equal_parts)


def lstm(call: Call, shares: Value, h: Value, c: Value, weight_hh: Value) -> list[Value]:
    columns = weight_hh.widened().transpose(1, 0)

    def step(share: Value, h: Value, c: Value) -> list[Value]:
        admit, keep, candidate, emit = _gates(share + h @ columns, 4)
        c = sigmoid(keep) * c + sigmoid(admit) * tanh(candidate)
        return [sigmoid(emit) * tanh(c), c]

    every_h, every_c = _scan(shares, [h, c], step)
    fused = _fused("LSTM", shares, [h, c], weight_hh, None)
    if fused is None:
        return [every_h, every_c]
    # The operator gives the last c only. If no more is read, the scan is dropped.
    return [fused[0], every_c.described(Source("history", [fused[2]], {}))]


def recurrence(
    call: Call, shares: Value, h: Value, weight_hh: Value, bias_hh: Value | None = None
) -> Value:
    mode = call["mode"]
    if fused := _fused(mode, shares, [h], weight_hh, bias_hh):
        return fused[0]
    columns = weight_hh.widened().transpose(1, 0)

    def step(share: Value, h: Value) -> list[Value]:
        own = h @ columns + bias_hh.widened() if bias_hh else h @ columns
        if mode != "GRU":
            return [(share + own).op("Relu" if mode == "RNN_RELU" else "Tanh")]
        a, b = _gates(share, 3), _gates(own, 3)
        candidate = tanh(a[2] + sigmoid(a[0] + b[0]) * b[2])
        return [candidate + sigmoid(a[1] + b[1]) * (h - candidate)]

    return _scan(shares, [h], step)[0]
