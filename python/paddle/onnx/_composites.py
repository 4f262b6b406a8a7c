"""Functions that a program holds as many nodes, and ONNX as one operator.

From the shapes around a node, this guesses which call it ends. The guess is right if lowering that
call gives the very same value, since a graph adds no operator twice.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from paddle import Tensor
from paddle.nn import functional as F
from paddle.onnx._graph import Shape, Value
from paddle.onnx._sizes import Size, Sizes, is_static, same, same_shape


class Guess(NamedTuple):
    """A call of `function` on `operands`, and the operator that gives its result."""

    function: Callable[..., Tensor]
    operands: Sequence[Value]
    kind: str
    inputs: Sequence[Value | None]
    attributes: dict[str, Any]
    # False if the call's checks are only for its own nodes, or refuse only empty images.
    keeps_checks: bool = False


def guesses(result: Value, sizes: Sizes) -> Iterator[Guess]:
    if not 3 <= result.rank <= 5 or result.dtype not in ("float16", "float32"):
        return
    for x in reversed(list(itertools.islice(_picked_from(result), result.rank - 2))):
        yield from _resizes(x, result, sizes)
        yield from _pads(x, result)
    yield from _same_convolution(result)
    yield from _pixel_shuffle(result)


def _picked_from(y: Value) -> Iterator[Value]:
    """The images that `y` comes from by picking, or mixing, pixels along one axis after another."""
    while y.source:
        pick: Any = y.source.inputs[0] if y.source.op == "lerp" else y
        operands = pick.made_by("take")
        if len(operands) != 2 or operands[1].rank != 1 or pick.source.attributes["axis"] < 2:
            return
        if not same_shape(pick.shape, y.shape):
            return
        yield (y := operands[0])


# Resizing

_FACTORS = (1, 2, 3, 4, 5, 6, 8, 16, 32, 0.5, 0.25, 0.125)
_LINEAR_MODES = {3: "linear", 4: "bilinear", 5: "trilinear"}
_PLACEMENTS: dict[str, dict[str, Any]] = {
    "half_pixel": {},
    "asymmetric": {"align_mode": 1},
    "align_corners": {"align_corners": True},
}


def _factor(old: Size, new: Size) -> float | None:
    ratios = ((factor, *float(factor).as_integer_ratio()) for factor in _FACTORS)
    return next((factor for factor, up, down in ratios if same(old * up // down, new)), None)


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


def _resize_modes(result: Value) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """Options of `interpolate` that end in such a node, with the attributes for them.

    Not the cubic mode: onnxruntime moves transposes through a Resize, and then refuses that one.
    """
    placement = "coordinate_transformation_mode"
    if result.made_by("take"):
        yield {}, {"mode": "nearest", "nearest_mode": "floor", placement: "asymmetric"}
        return
    for name, options in _PLACEMENTS.items():
        yield {"mode": _LINEAR_MODES[result.rank], **options}, {"mode": "linear", placement: name}


def _resizes(x: Value, result: Value, sizes: Sizes) -> Iterator[Guess]:
    graph, old, new = x.graph, x.shape[2:], result.shape[2:]
    factors: list[Any] = list(map(_factor, old, new))
    unscaled: list[Any] = [None] * len(new)
    absent = graph.constant([], "float32") if graph.opset < 13 else None
    for options, attributes in _resize_modes(result):
        for scales in [unscaled] if None in factors else [factors, unscaled]:
            if not options and not all(map(_picks_alike, old, new, scales)):
                continue
            if None in scales:
                function = partial(F.interpolate, size=list(new), **options)
            else:
                function = partial(F.interpolate, scale_factor=scales, **options)
            # With corners aligned, runtimes disagree about a scaled size that is not whole.
            if None in scales or "align_corners" in options:
                inputs = [x, absent, absent, sizes.vector(result.shape)]
            else:
                inputs = [x, absent, graph.constant([1, 1, *scales], "float32")]
            yield Guess(function, [x], "Resize", inputs, attributes)


# Others


def _pads(x: Value, result: Value) -> Iterator[Guess]:
    """Those that are even, or all on one side."""
    added = [new - old for old, new in zip(x.shape, result.shape, strict=True)]
    if not result.made_by("take") or not is_static(added) or min(added) < 0:
        return
    for share, (mode, name) in itertools.product(
        (0.5, 0, 1), (("reflect", "reflect"), ("replicate", "edge"))
    ):
        before = [int(count * share) for count in added]
        after = [count - first for count, first in zip(added, before, strict=True)]
        pairs = [side[axis] for axis in range(x.rank - 1, 1, -1) for side in (before, after)]
        function, inputs = (
            partial(F.pad, pad=pairs, mode=mode),
            [x, x.graph.constant(before + after)],
        )
        yield Guess(function, [x], "Pad", inputs, {"mode": name}, keeps_checks=mode == "reflect")


def _same_convolution(result: Value) -> Iterator[Guess]:
    """With unknown sizes and a stride, "SAME" pads by amounts that are computed."""
    if not (operands := result.made_by("conv")) or not (padded := operands[0].made_by("unslice")):
        return
    assert result.source
    settings, operands = result.source.attributes, [padded[0], *filter(None, operands[1:])]
    if set(settings["dilations"]) == {1}:
        strides, groups = settings["strides"], settings["groups"]
        convolve = getattr(F, f"conv{result.rank - 2}d")
        function = partial(convolve, stride=strides, padding="SAME", groups=groups)
        attributes = {"auto_pad": "SAME_UPPER", "strides": strides, "group": groups}
        yield Guess(function, operands, "Conv", operands, attributes)


def _pixel_shuffle(result: Value) -> Iterator[Guess]:
    x = result
    for op in ("reshape", "transpose", "reshape"):
        if not (operands := x.made_by(op)):
            return
        blocks, x = x, operands[0]
    shape: Shape = blocks.shape
    if (x.rank, len(shape), result.rank) == (4, 6, 4) and isinstance(block := shape[2], int):
        function = partial(F.pixel_shuffle, upscale_factor=block)
        yield Guess(function, [x], "DepthToSpace", [x], {"blocksize": block, "mode": "CRD"}, True)
