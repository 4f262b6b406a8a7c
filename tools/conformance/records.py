"""Whether the op records of the test suite describe the reference too."""

import re
import subprocess
import sys
from argparse import Namespace
from collections.abc import Iterator

from tools.benchmark.peers import ROOT, Failure
from tools.conformance.sides import PLAIN, REFERENCE, Score


def run(arguments: Namespace) -> Iterator[Score]:
    REFERENCE.install()
    command = [str(REFERENCE.python), str(ROOT / "tools" / "check_records.py"), *arguments.only]
    result = subprocess.run(
        command, env=REFERENCE.environment | PLAIN, capture_output=True, text=True, errors="replace"
    )
    summary = re.search(r"^(\d+) of (\d+) records agree", result.stdout, re.MULTILINE)
    if summary is None:
        raise Failure(result.stderr[-500:])
    print(result.stdout[: summary.start()], end="", file=sys.stderr)
    yield Score("Op records on the reference", passed=int(summary[1]), total=int(summary[2]))
