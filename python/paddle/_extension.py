"""Loads the extension module, and with it the OpenMP runtime."""

import os

# By default libgomp's idle threads spin for milliseconds. Where they share cores with other work,
# such as data loader workers, each parallel loop then waits that long for a thread to be
# scheduled. This many turns take tens of microseconds, which still spans the gap between ops.
_SPIN_COUNT = "3000"


def load_extension() -> None:
    chosen_by_user = "GOMP_SPINCOUNT" in os.environ or "OMP_WAIT_POLICY" in os.environ
    if not chosen_by_user:
        os.environ["GOMP_SPINCOUNT"] = _SPIN_COUNT  # read once, as the library loads
    try:
        import paddle._C  # noqa: F401
    finally:
        if not chosen_by_user:
            del os.environ["GOMP_SPINCOUNT"]
