"""Runs a rank's script. It is run by path, so the script may set variables before paddle loads."""

import ctypes
import os
import runpy
import signal
import sys
import threading
from collections.abc import Callable

_PR_SET_PDEATHSIG = 1
_EXIT_S = 4


def die_with_parent() -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))


def run_rank(main: Callable[[], object]) -> None:
    """Exit handlers can see no status, so `sys.last_value` tells ours whether the rank failed."""
    try:
        main()
    except SystemExit as ending:
        if ending.code not in (None, 0):
            _note_failure(ending, ending.code if isinstance(ending.code, int) else 1)
            raise
    except BaseException as error:
        _note_failure(error, 1)
        raise
    vars(sys).pop("last_value", None)


def _note_failure(error: BaseException, status: int) -> None:
    """The job ends when this process does, so no thread or exit handler may hold it up for long."""
    sys.last_value = error
    timer = threading.Timer(_EXIT_S, os._exit, [status])
    timer.daemon = True
    timer.start()


if __name__ == "__main__":
    die_with_parent()
    del sys.argv[0]
    sys.path[:0] = [os.path.dirname(os.path.realpath(sys.argv[0]))]
    sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
    run_rank(lambda: runpy.run_path(os.path.abspath(sys.argv[0]), run_name="__main__"))
