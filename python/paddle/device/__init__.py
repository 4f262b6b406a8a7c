"""Choosing a device, and asking which ones this build has."""

from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle.device import cuda as cuda
from paddle.framework.place import Place, device_kind, device_name, to_place


def set_device(device: Any) -> Place:
    """Selects the device of new tensors. Raises if it is not usable."""
    _C.set_default_device(device_kind(device))
    return to_place(device)


def get_device(input: Tensor | None = None) -> str | int:
    """The name of the current device; or the index of a tensor's device, with -1 for the CPU."""
    if input is None:
        return device_name(to_place(None))
    kind, index = input._device()
    return -1 if kind == "cpu" else index


def synchronize(device: Any = None) -> None:
    """Waits for the work queued on `device`. The CPU has no queue."""
    if to_place(device).is_gpu_place():
        _C.gpu_synchronize()


def get_all_custom_device_type() -> list[str]:
    return []


def get_cudnn_version() -> int | None:
    return _C.gpu_info()["cudnn"] if is_compiled_with_cuda() else None


def is_compiled_with_cuda() -> bool:
    """Whether a GPU can be used, since that is what programs ask this for."""
    return _C.gpu_obstacle() is None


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
