"""Times each op record beside PyTorch, on one of its samples and on a large call.

A call is timed only if both sides give the same result. Each figure is printed as it is measured.
"""

import math
import signal
import statistics
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from tools.benchmark.peers import CORES, OURS, Failure
from tools.benchmark.report import duration
from tools.conformance.sides import TORCH, Score, Side, selected
from tools.conformance.sweep_calls import Arguments, written_calls
from tools.conformance.sweep_side import Digest, map_arrays, records

LARGE = 2**20  # Elements in the largest operand.
# An outer product and its kin grow faster than their operands, and stop at this many elements.
LARGEST_RESULT = 2**22
SLOWEST_RATIO = 0.5
# One short turn settles a call that is clearly fast enough. The others take the median of several.
CLEAR_RATIO = 0.7
SHORT_TURN_S, LONG_TURN_S, LONG_TURNS = 0.002, 0.02, 5


def _operands(arguments: Arguments) -> list[np.ndarray]:
    found: list[np.ndarray] = []
    map_arrays(found.append, arguments)
    return found


def _samples(op: Any) -> Iterator[Arguments]:
    """Those that are not empty or 0-D, in float32 if the op takes it."""
    from records.checks import Operands, usual_dtype

    for sample in op.samples:
        operands = Operands(sample, usual_dtype(op))
        arrays = [np.asarray(a, d) for a, d in zip(operands.arrays, operands.dtypes, strict=True)]
        if arrays and all(array.size for array in arrays) and arrays[0].ndim:
            [call] = operands.apply(lambda *args, **kwargs: [(args, kwargs)], arrays)
            yield call


def small_calls(op: Any) -> Iterator[Arguments]:
    yield from _samples(op)
    yield from written_calls(op.name, large=False)


def _repeated(call: Arguments, chosen: list[np.ndarray], axis: int, count: int) -> Arguments:
    """The call with the chosen operands repeated along an axis. Repeated floats differ a bit."""
    rng = np.random.default_rng(0)

    def repeat(array: np.ndarray) -> np.ndarray:
        if not any(array is other for other in chosen):
            return array
        array = np.tile(array, [count if i == axis % array.ndim else 1 for i in range(array.ndim)])
        if array.dtype.kind == "f":
            array *= 1 - 0.001 * rng.random(array.shape, np.float32)
        return array

    return map_arrays(repeat, call)


def large_calls(op: Any, side: Side) -> Iterator[Arguments]:
    """Written calls, then samples grown along their first or last axis. A trial shows how the
    result grows."""
    yield from written_calls(op.name, large=True)
    for call in _samples(op):
        first, *_ = arrays = _operands(call)
        for axis in (0, -1):
            alike = [a for a in arrays if a.ndim and a.shape[axis] == first.shape[axis]]
            for chosen in [alike, [first]][: len(alike)]:
                try:
                    sizes = [
                        math.prod(side.call("sweep_side", "prepare_ours", op.name, trial)[0].shape)
                        for trial in (call, _repeated(call, chosen, axis, 2))
                    ]
                except Failure:
                    continue
                count = LARGE // max(array.size for array in chosen)
                if (power := np.log2(max(sizes[1], 1) / max(sizes[0], 1))) > 0.5:
                    count = min(count, int((LARGEST_RESULT / sizes[0]) ** (1 / power)))
                yield _repeated(call, chosen, axis, count)


def _agree(ours: Digest, theirs: Digest) -> bool:
    if ours.shape != theirs.shape:
        return False
    scale = np.abs(theirs.values[np.isfinite(theirs.values)]).max(initial=1)
    return np.allclose(ours.values, theirs.values, 1e-3, 1e-3 * scale, equal_nan=True)


def prepare(name: str, calls: Iterable[Arguments], side: Side, torch: Side) -> Arguments:
    """Readies both sides for the first of the calls on which they agree. Of several results one
    must agree, since the factors of a decomposition are not unique."""
    obstacle = "no sample has a tensor to grow"
    for call in calls:
        try:
            theirs = _alone(torch, side, "prepare_torch", name, call)
            ours = _alone(side, torch, "prepare_ours", name, call)
        except Failure as failure:
            obstacle = str(failure)
            continue
        if any(map(_agree, ours, theirs)):
            return call
        obstacle = "PyTorch's function gives another result"
    raise Failure(obstacle)


def _alone(side: Side, other: Side, function: str, *arguments: Any) -> Any:
    """Calls one side while the other is stopped, as its idle threads would go on spinning."""
    if stopped := other.process:
        stopped.send_signal(signal.SIGSTOP)
    try:
        return side.call("sweep_side", function, *arguments)
    finally:
        if stopped:
            stopped.send_signal(signal.SIGCONT)


def compare(case: str, call: Arguments, side: Side, torch: Side) -> str | None:
    def turn(length: float) -> tuple[float, float]:
        return _alone(side, torch, "seconds", length), _alone(torch, side, "seconds", length)

    ours, theirs = turn(SHORT_TURN_S)
    if theirs / ours < CLEAR_RATIO:
        turns = [turn(LONG_TURN_S) for _ in range(LONG_TURNS)]
        ours, theirs = map(statistics.median, zip(*turns, strict=True))
    finding = f"{theirs / ours:.2f}x, {duration(ours)} against {duration(theirs)}"
    print(f"{case} {[list(a.shape) for a in _operands(call)]}: {finding}", file=sys.stderr)
    return None if theirs / ours >= SLOWEST_RATIO else finding


def run(arguments: Namespace) -> Iterator[Score]:
    small, large = (Score(f"{size} ops at 0.5x of PyTorch or more") for size in ("Small", "Large"))
    side, torch = (Side(peer, timeout=60, OMP_NUM_THREADS=str(CORES)) for peer in (OURS, TORCH))
    with side, torch:
        for name in selected(records(), arguments):
            op = records()[name]
            for score, calls in ((small, small_calls(op)), (large, large_calls(op, side))):
                try:
                    score.add(name, compare(name, prepare(name, calls, side, torch), side, torch))
                except Failure as failure:
                    score.leave_out(name, failure)
                    if score is small:
                        large.leave_out(name, "as when small")
                        break
    yield from (small, large)
