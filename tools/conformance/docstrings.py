"""Whether the examples in the reference's docstrings give the same results here.

They are read from the installed reference on each run. Only their results are cached. A value is
random, and compared by shape and dtype alone, if it changes on either side with the seed.
"""

import re
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

import numpy as np
from tools.benchmark.peers import OURS, Failure
from tools.conformance.sides import REFERENCE, Score, Side, selected

SECONDS_PER_EXAMPLE = 120
HALF_TOLERANCE, TOLERANCE = 2e-2, 1e-4
# Seeds that are tried on our side before a value that differs counts as not random.
SEEDS = range(2, 7)
# New memory holds anything, and a seed given to an op fixes each side's own stream.
ARBITRARY = re.compile(r"empty(_like)?\(|seed\s*=")

Seen = dict[str, tuple[list[int], str, Any]]


def differing(ours: Seen, theirs: Seen) -> set[str]:
    """The labels of their values that ours are not close to."""

    def close(label: str) -> bool:
        (shape, dtype, mine), (their_shape, _, wanted) = ours[label], theirs[label]
        tolerance = HALF_TOLERANCE if dtype.endswith("float16") else TOLERANCE
        return shape == their_shape and np.allclose(
            mine, wanted, rtol=tolerance, atol=tolerance / 10, equal_nan=True
        )

    return {label for label in theirs if label not in ours or not close(label)}


def judge(source: str, theirs: Seen, side: Side, reference: Side) -> str | None:
    ours = side.call("docstrings_side", "observe", source, 1)
    suspects = differing(ours, theirs)
    reshaped = set()  # A random draw may decide a shape too.
    for seed in SEEDS:
        if not suspects:
            break
        for first, observe in ((ours, side.call), (theirs, reference.cached)):
            if suspects and (first is ours or seed == SEEDS[-1]):
                again = observe("docstrings_side", "observe", source, seed)
                suspects -= differing(again, first)
                reshaped |= {k for k in first if k not in again or again[k][0] != first[k][0]}
    for label, (shape, dtype, values) in theirs.items():
        if label in reshaped:
            continue
        if label not in ours:
            return f"{label} is not a tensor or a number"
        if ours[label][:2] != (shape, dtype):
            return f"{label} is {ours[label][1]} {ours[label][0]}, not {dtype} {shape}"
        if label in suspects and not ARBITRARY.search(source):
            return f"{label} is {ours[label][2][:6].tolist()}, not {values[:6].tolist()}"
    return None


def run(arguments: Namespace) -> Iterator[Score]:
    score = Score("Docstring examples", target=0.95)
    reference, side = (Side(peer, timeout=SECONDS_PER_EXAMPLE) for peer in (REFERENCE, OURS))
    with reference, side:
        examples = reference.call("docstrings_side", "examples")
        for name in selected(examples, arguments):
            try:
                theirs = reference.cached("docstrings_side", "observe", examples[name], 1)
            except Failure as failure:
                score.leave_out(name, failure)
                continue
            try:
                score.add(name, judge(examples[name], theirs, side, reference))
            except Failure as failure:
                score.add(name, str(failure))
    yield score
