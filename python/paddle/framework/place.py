"""Where a tensor lives."""

from __future__ import annotations

from typing import Any, NoReturn

from paddle._errors import invalid_argument, wrong_type


class Place:
    """A kind of device, and the index of one device of that kind."""

    def __init__(self, kind: str = "cpu", index: int = 0) -> None:
        self._kind, self._index = kind, index

    def is_cpu_place(self) -> bool:
        return self._kind == "cpu"

    def is_gpu_place(self) -> bool:
        return self._kind == "gpu"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Place) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((self._kind, self._index))

    def __repr__(self) -> str:
        return f"Place({device_name(self)})"


class CPUPlace(Place):
    def __init__(self) -> None:
        super().__init__("cpu", 0)


class CUDAPlace(Place):
    def __init__(self, device_id: int) -> None:
        _unavailable(f"gpu:{device_id}")


class CUDAPinnedPlace(Place):
    def __init__(self) -> None:
        _unavailable("gpu_pinned")


def _unavailable(name: str) -> NoReturn:
    raise invalid_argument("device", f"this build runs only on 'cpu', but {name!r} was asked for")


def device_name(place: Place) -> str:
    """The spelling that `set_device` takes, such as "cpu" or "gpu:0"."""
    return "cpu" if place.is_cpu_place() else f"{place._kind}:{place._index}"


def to_place(device: Any) -> Place:
    """The place meant by a name, a `Place` or None. Raises if this build lacks it."""
    if device is None:
        return CPUPlace()
    if not isinstance(device, (str, Place)):
        raise wrong_type("device", "a device", "a name or a Place", device)
    name = device if isinstance(device, str) else device_name(device)
    if name.lower() not in ("cpu", "cpu:0"):
        _unavailable(name)
    return CPUPlace()
