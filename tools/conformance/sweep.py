"""Times each op record beside PyTorch, on one of its samples and on that sample made large.

A call is timed only if both sides give the same result. Each figure is printed as it is measured.
"""

import statistics
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from tools.benchmark.peers import CORES, OURS, Failure
from tools.benchmark.report import duration
from tools.conformance.sides import TORCH, Score, Side, selected
from tools.conformance.sweep_side import map_arrays, records

LARGE = 2**20  # Elements in the largest operand.
TURNS = 5
SLOWEST_RATIO = 0.5
# An outer product and its kin grow faster than their operands, and stop at this many elements.
LARGEST_RESULT = 2**24

Arguments = tuple[tuple[Any, ...], dict[str, Any]]


def _operands(arguments: Arguments) -> list[np.ndarray]:
    found: list[np.ndarray] = []
    map_arrays(found.append, arguments)
    return found


def small_calls(op: Any) -> Iterator[Arguments]:
    """The samples that are not empty or 0-D, in float32 if the op takes it."""
    from records.checks import Operands

    dtype = "float32" if "float32" in op.dtypes else op.dtypes[0]
    for sample in op.samples:
        operands = Operands(sample, dtype)
        arrays = [np.asarray(a, d) for a, d in zip(operands.arrays, operands.dtypes, strict=True)]
        if arrays and all(array.size for array in arrays) and arrays[0].ndim:
            [call] = operands.apply(lambda *args, **kwargs: [(args, kwargs)], arrays)
            yield call


def _repeated(call: Arguments, chosen: list[np.ndarray], axis: int, count: int) -> Arguments:
    """The call with the chosen operands repeated along an axis. Repeated floats differ a bit."""
    rng = np.random.default_rng(0)

    def repeat(array: np.ndarray) -> np.ndarray:
        if not any(array is other for other in chosen):
            return array
        array = np.concatenate([array] * count, axis)
        if array.dtype.kind == "f":
            array *= rng.uniform(0.999, 1, array.shape).astype(array.dtype)
        return array

    return map_arrays(repeat, call)


def large_calls(op: Any, side: Side) -> Iterator[Arguments]:
    """The samples, grown along their first or last axis. A trial shows how the result grows."""
    for call in small_calls(op):
        first, *_ = arrays = _operands(call)
        for axis in (0, -1):
            alike = [a for a in arrays if a.ndim and a.shape[axis] == first.shape[axis]]
            for chosen in [alike, [first]][: len(alike)]:
                try:
                    sizes = [
                        side.call("sweep_side", "prepare_ours", op.name, trial).size
                        for trial in (call, _repeated(call, chosen, axis, 2))
                    ]
                except Failure:
                    continue
                count = LARGE // max(array.size for array in chosen)
                if (power := np.log2(max(sizes[1], 1) / max(sizes[0], 1))) > 0.5:
                    count = min(count, int((LARGEST_RESULT / sizes[0]) ** (1 / power)))
                yield _repeated(call, chosen, axis, count)


def prepare(name: str, calls: Iterable[Arguments], side: Side, torch: Side) -> Arguments:
    """Readies both sides for the first of the calls on which they agree."""
    obstacle = "no sample has a tensor to grow"
    for call in calls:
        try:
            theirs = torch.call("sweep_side", "prepare_torch", name, call)
            ours = side.call("sweep_side", "prepare_ours", name, call)
        except Failure as failure:
            obstacle = str(failure)
            continue
        if ours.shape == theirs.shape and np.allclose(ours, theirs, 1e-3, 1e-3, equal_nan=True):
            return call
        obstacle = "PyTorch's function gives another result"
    raise Failure(obstacle)


def compare(case: str, call: Arguments, side: Side, torch: Side) -> str | None:
    turns = [[each.call("sweep_side", "seconds") for each in (side, torch)] for _ in range(TURNS)]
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
