"""Runs the `check_*` functions of the modules that are named, on every rank of a job."""

import contextlib
import importlib
import re
import sys

import paddle.distributed as dist


@contextlib.contextmanager
def raises(kind, pattern):
    """Like pytest's, which takes longer to import than the checks take to run."""
    try:
        yield
    except kind as error:
        assert re.search(pattern, str(error)), error
    else:
        raise AssertionError(f"no {kind.__name__} with {pattern!r}")


if __name__ == "__main__":
    modules = list(map(importlib.import_module, sys.argv[1:]))
    dist.init_parallel_env()
    for module in modules:
        for name, check in list(vars(module).items()):
            if name.startswith("check_"):
                check()
                print(f"passed {name}.", flush=True)
