"""Where a tensor lives."""

from __future__ import annotations

from typing import Any

from paddle import _C
from paddle._errors import invalid_argument, wrong_type


class Place:
    """A kind of device, and the index of one device of that kind."""

    def __init__(self, kind: str = "cpu", index: int = 0) -> None:
        self._kind, self._index = kind, index

    def is_cpu_place(self) -> bool:
        return self._kind == "cpu"

    def is_gpu_place(self) -> bool:
        return self._kind == "gpu"

    def gpu_device_id(self) -> int:
        return self._index

    get_device_id = gpu_device_id

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Place) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((self._kind, self._index))

    def __repr__(self) -> str:
        return f"Place({device_name(self)})"


class CPUPlace(Place):
    """The host."""

    def __init__(self) -> None:
        super().__init__("cpu", 0)


class CUDAPlace(Place):
    """The GPU. Making one raises unless it can be used."""

    def __init__(self, device_id: int) -> None:
        super().__init__(device_kind(f"gpu:{device_id}"), 0)


class CUDAPinnedPlace(Place):
    """For `isinstance`. No tensor is in pinned memory, so making one raises."""

    def __init__(self) -> None:
        raise invalid_argument("device", "tensors cannot be in 'gpu_pinned' memory")


def device_name(place: Place) -> str:
    """The spelling that `set_device` takes, such as "cpu" or "gpu:0"."""
    return "cpu" if place.is_cpu_place() else f"{place._kind}:{place._index}"


def device_kind(device: Any, otherwise: Any = None) -> Any:
    """What the core calls the device that a name or a `Place` means. Raises if it is not usable.

    None gives `otherwise`: a tensor to be beside, or None for the current device.
    """
    if device is None:
        return otherwise
    if not isinstance(device, (str, Place)):
        raise wrong_type("device", "a device", "a name or a Place", device)
    name = device if isinstance(device, str) else device_name(device)
    kind, _, index = name.lower().replace("cuda", "gpu").partition(":")
    if kind not in ("cpu", "gpu") or index not in ("", "0"):
        raise invalid_argument(
            "device",
            f"{name!r} is not 'cpu' or 'gpu:0'; CUDA_VISIBLE_DEVICES picks the one GPU to use",
        )
    if kind == "gpu" and (obstacle := _C.gpu_obstacle()):
        raise invalid_argument("device", f"{name!r} cannot be used: {obstacle}")
    return kind


def named_if_number(device: Any) -> Any:
    """For the functions that also take a GPU's number as the device."""
    return f"gpu:{device}" if isinstance(device, int) else device


def to_place(device: Any) -> Place:
    """The place meant by a name, a `Place`, or None for the current device."""
    return CPUPlace() if (device_kind(device) or _C.get_default_device()) == "cpu" else CUDAPlace(0)
