"""Measures how much of PaddlePaddle runs here: `python -m tools.conformance [PART ...]`.

The reference, PyTorch and the projects are installed on first use, under ~/.cache/paddlewheel,
where the reference's results are kept too. The exit status is 1 if a row misses its target.
"""

import argparse
import importlib
import sys
from pathlib import Path

from tools.benchmark.peers import Failure
from tools.benchmark.report import table
from tools.conformance.sides import Score

PARTS = (
    "names",
    "docstrings",
    "records",
    "projects",
    "weights",
    "models",
    "written",
    "ocr",
    "sweep",
)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m tools.conformance", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)}; default all")
    parser.add_argument(
        "--only",
        nargs="+",
        default=["*"],
        metavar="PATTERN",
        help="the docstrings, records or models to run, such as 'paddle.nn.*' or 'ResNet*'",
    )
    parser.add_argument(
        "--ranking",
        type=Path,
        metavar="TSV",
        help="a table with columns `name` and `projects`; names that two projects use must exist",
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no part is called {', '.join(sorted(unknown))}; choose from {PARTS}")
    if arguments.ranking and not arguments.ranking.is_file():
        parser.error(f"{arguments.ranking} is not a file")
    return arguments


def row(score: Score) -> list[str]:
    share = f"{score.passed / score.total:.1%}"
    verdict = "met" if score.met else "missed"
    counts = [f"{score.passed} of {score.total}", share, f"{score.target:.0%}", verdict]
    return [score.label, *counts, str(score.left_out or "")]


def main() -> int:
    arguments = parse_arguments()
    scores = []
    for part in arguments.parts or PARTS:
        try:
            for score in importlib.import_module(f"tools.conformance.{part}").run(arguments):
                scores += [score] if score.total else []
        except Failure as failure:
            sys.exit(f"The part `{part}` could not run: {failure}")
    if not scores:
        sys.exit(f"Nothing was judged for {' '.join(arguments.only)}")
    print(table(["Check", "Passed", "Share", "Target", "Verdict", "Left out"], map(row, scores)))
    return int(not all(score.met for score in scores))


if __name__ == "__main__":
    sys.exit(main())
