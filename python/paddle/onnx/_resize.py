"""Resizing: ONNX's own operator, wherever every runtime is certain to place pixels as we do."""

from __future__ import annotations

from typing import Any

import numpy as np

from paddle.onnx._call import Call
from paddle.onnx._graph import Value
from paddle.onnx._sizes import Size, is_static, same

# In float32, these scale a size without error.
_FACTORS = (1, 2, 3, 4, 5, 6, 8, 16, 32, 0.5, 0.25, 0.125)


def _exact_factor(old: Size, new: Size) -> float | None:
    ratios = ((factor, *float(factor).as_integer_ratio()) for factor in _FACTORS)
    return next((factor for factor, up, down in ratios if same(old * up, new * down)), None)


def _picks_alike(old: Size, new: Size, factor: float | None) -> bool:
    """Whether the nearest pixels are the same however a runtime rounds their places."""
    if factor is None and not is_static([old, new]):
        return False
    scale = factor or new / old
    pixels = np.arange(new if isinstance(new, int) else 2**16)
    exact = pixels // factor if factor else pixels * old // new
    ours = pixels.astype("float32") * np.float32(1 / scale)
    theirs = pixels.astype("float32") / np.float32(scale)
    return all(np.array_equal(np.floor(places), exact) for places in (ours, theirs))


def resize(call: Call, x: Value, *given: Value) -> Value | None:
    """Not the cubic mode: onnxruntime moves transposes through a Resize, and then refuses that."""
    mode, placement, old, new = call["mode"], call["placement"], x.shape[2:], call["size"]
    factors: list[Any] = [factor.number for factor in given]
    if call["adjoint"] or mode == "cubic" or x.dtype not in ("float16", "float32"):
        return None
    if not set(factors) <= set(_FACTORS):
        return None
    factors = factors or list(map(_exact_factor, old, new))
    attributes = {"mode": mode, "coordinate_transformation_mode": placement}
    if mode == "nearest":
        if not all(map(_picks_alike, old, new, factors)):
            return None
        attributes["nearest_mode"] = "floor"
    graph = call.graph
    absent = graph.constant([], "float32") if graph.opset < 13 else None
    if None in factors:
        inputs = [x, absent, absent, call.sizes.vector(call.shape)]
    else:
        inputs = [x, absent, graph.constant([1, 1, *factors], "float32")]
    return graph.add("Resize", inputs, [x.dtype], **attributes)[0]
