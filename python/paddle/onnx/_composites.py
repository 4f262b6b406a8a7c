"""Functions that a program holds as many nodes, and ONNX as one operator.

From the shapes around a node, this guesses which call it ends. The guess is right if lowering that
call gives the very same value, since a graph adds no operator twice.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from paddle import Tensor
from paddle.nn import functional as F
from paddle.onnx._graph import Shape, Value
from paddle.onnx._sizes import is_static


class Guess(NamedTuple):
    """A call of `function` on `operands`, and the operator that gives its result."""

    function: Callable[..., Tensor]
    operands: Sequence[Value]
    kind: str
    inputs: Sequence[Value | None]
    attributes: dict[str, Any]
    # False if the call's checks are only for its own nodes, or refuse only empty images.
    keeps_checks: bool = False


def guesses(result: Value) -> Iterator[Guess]:
    if not 3 <= result.rank <= 5 or result.dtype not in ("float16", "float32"):
        return
    for x in reversed(list(itertools.islice(_picked_from(result), result.rank - 2))):
        yield from _pads(x, result)
    yield from _same_convolution(result)
    yield from _pixel_shuffle(result)


def _picked_from(y: Value) -> Iterator[Value]:
    """The images that `y` comes from by picking pixels along one axis after another."""
    while operands := y.made_by("take"):
        if len(operands) != 2 or operands[1].rank != 1 or y.attributes["axis"] < 2:
            return
        yield (y := operands[0])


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
    settings, operands = result.attributes, [padded[0], *filter(None, operands[1:])]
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
