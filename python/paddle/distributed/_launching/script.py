"""Runs a rank's script. It is run by path, so the script may set variables before paddle loads."""

import ctypes
import os
import runpy
import signal
import sys
from collections.abc import Callable

_PR_SET_PDEATHSIG = 1


def die_with_parent() -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))


def run_rank(main: Callable[[], object]) -> None:
    """Exit handlers can see no status, so `sys.last_value` tells ours whether the rank failed."""
    try:
        main()
    except SystemExit as ending:
        if ending.code not in (None, 0):
            sys.last_value = ending
            raise
    vars(sys).pop("last_value", None)


if __name__ == "__main__":
    die_with_parent()
    del sys.argv[0]
    sys.path[:0] = [os.path.dirname(os.path.realpath(sys.argv[0]))]
    sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
    run_rank(lambda: runpy.run_path(os.path.abspath(sys.argv[0]), run_name="__main__"))
