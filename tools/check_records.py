"""Runs the op records of the test suite against whichever `paddle` this Python imports.

Run it with the Python of an environment that has `paddlepaddle` and SciPy, to confirm that the
records describe PaddlePaddle:

    path/to/python tools/check_records.py [PATTERN ...]

A pattern such as 'nn.functional.*' selects records by name. Each record runs in a child process,
because PaddlePaddle crashes or hangs on some input. Records and bad inputs marked `differs` are
deliberate differences, and do not count as disagreements.
"""

import argparse
import fnmatch
import multiprocessing
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = "1"  # An OpenMP pool does not survive a fork.
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test" / "python"))

import paddle
from records import Op, all_ops, checks

SECONDS_PER_RECORD = 30
DISAGREES = 3


def planned_checks(op: Op, dtypes: list[str]) -> Iterator[tuple[str, Callable[[], None]]]:
    if not op.differs:
        for dtype in op.dtypes:
            if dtype in dtypes:
                yield dtype, partial(checks.check_values, paddle, op, dtype)
        if op.derivatives and "float64" in op.dtypes:
            yield "gradient", partial(checks.check_derivative, paddle, op, 1)
    for number, case in enumerate(op.bad):
        if not case.differs:
            yield f"bad input {number}", partial(checks.check_bad, paddle, op, case, False)


def run_record(op: Op, dtypes: list[str]) -> None:
    status = 0
    for label, check in planned_checks(op, dtypes):
        try:
            check()
        except Exception as error:
            message = " ".join(str(error).split())
            if "(NotFound)" not in message:  # PaddlePaddle has no kernel for this dtype.
                print(f"{op.name} [{label}] {type(error).__name__}: {message[:260]}", flush=True)
                status = DISAGREES
    os._exit(status)


def agrees(op: Op, dtypes: list[str]) -> bool:
    child = multiprocessing.get_context("fork").Process(target=run_record, args=(op, dtypes))
    child.start()
    child.join(SECONDS_PER_RECORD)
    if child.exitcode not in (0, DISAGREES):
        print(op.name, "hung" if child.is_alive() else f"died with status {child.exitcode}")
        child.kill()
    return child.exitcode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("patterns", nargs="*", default=["*"], metavar="PATTERN")
    parser.add_argument("--dtypes", nargs="+", default=["float64", "float32", "int64", "bool"])
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    ops = [op for op in all_ops() if any(fnmatch.fnmatch(op.name, p) for p in arguments.patterns)]
    agreeing = sum(agrees(op, arguments.dtypes) for op in ops)
    print(f"{agreeing} of {len(ops)} records agree with {Path(paddle.__file__).parent}")
    return int(agreeing < len(ops))


if __name__ == "__main__":
    sys.exit(main())
