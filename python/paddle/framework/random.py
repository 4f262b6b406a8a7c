"""The state of the random number generator: a seed, and how far its stream has been read."""

from __future__ import annotations

import contextlib
import operator
from collections.abc import Iterator, Sequence
from typing import Any

from paddle import _C
from paddle._errors import invalid_argument
from paddle.framework.place import device_kind, to_place

# A plain tuple, so that a checkpoint can hold it.
State = tuple[int, int]


class Generator:
    """A handle on the one generator of the process."""

    def __init__(self, device: Any = None) -> None:
        device_kind(device)

    def manual_seed(self, seed: int) -> Generator:
        _C.set_rng_state(operator.index(seed) % 2**64, 0)
        return self

    def initial_seed(self) -> int:
        return _C.get_rng_state()[0]

    def get_state(self) -> State:
        return _C.get_rng_state()

    def set_state(self, state: State) -> None:
        _C.set_rng_state(*state)


def seed(seed: int) -> Generator:
    """Restarts the random stream, which is then the same on any number of threads."""
    return Generator().manual_seed(int(seed))


# Programs draw from the same stream as eager code.
manual_seed = _manual_program_seed = seed


def get_rng_state(device: Any = None) -> list[State]:
    """One state for each device of the given kind."""
    to_place(device)
    return [_C.get_rng_state()]


def set_rng_state(state_list: Sequence[State], device: Any = None) -> None:
    """Returns to the states that `get_rng_state` gave."""
    to_place(device)
    if len(state_list) != 1:
        raise invalid_argument("set_rng_state", f"needs 1 state, but got {len(state_list)}")
    _C.set_rng_state(*state_list[0])


def get_cuda_rng_state() -> list[State]:
    """One state for each GPU that can be used."""
    return [] if _C.gpu_obstacle() else get_rng_state()


def set_cuda_rng_state(state_list: Sequence[State]) -> None:
    """Returns to the states that `get_cuda_rng_state` gave."""
    if state_list or not _C.gpu_obstacle():
        set_rng_state(state_list)


@contextlib.contextmanager
def private_stream(seed: int) -> Iterator[None]:
    """Draws from the stream of `seed`, and leaves the global one where it was."""
    state = _C.get_rng_state()
    Generator().manual_seed(seed)
    try:
        yield
    finally:
        _C.set_rng_state(*state)
