"""Building a model without running its initializers."""

import threading


class _Guards(threading.local):
    depth = 0


guards = _Guards()


class LazyGuard:
    """Float parameters made in this block hold NaN until `initialize()` or loading fills them."""

    def __enter__(self) -> None:
        guards.depth += 1

    def __exit__(self, *exception: object) -> None:
        guards.depth -= 1
