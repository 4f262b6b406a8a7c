"""Choosing a device, and asking which ones this build has."""

from typing import Any

from paddle._C import Tensor
from paddle.device import cuda as cuda
from paddle.framework.place import Place, device_name, to_place


def set_device(device: Any) -> Place:
    """Selects the device of new tensors. Raises if this build lacks it."""
    return to_place(device)


def get_device(input: Tensor | None = None) -> str | int:
    """The name of the current device; or the index of a tensor's device, with -1 for the CPU."""
    if input is None:
        return device_name(to_place(None))
    kind, index = input._device()
    return -1 if kind == "cpu" else index


def synchronize(device: Any = None) -> None:
    """Waits for the work queued on `device`. The CPU has no queue."""
    to_place(device)


def get_all_custom_device_type() -> list[str]:
    return []


def get_cudnn_version() -> int | None:
    return None


def is_compiled_with_cuda() -> bool:
    return False


def is_compiled_with_custom_device(device_type: str) -> bool:
    return device_type in get_all_custom_device_type()


def is_compiled_with_cinn() -> bool:
    return False


def is_compiled_with_distribute() -> bool:
    return False


def is_compiled_with_ipu() -> bool:
    return False


def is_compiled_with_rocm() -> bool:
    return False


def is_compiled_with_xpu() -> bool:
    return False
