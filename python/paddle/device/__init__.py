"""Choosing a device, and asking which ones this build has."""

# ruff: noqa: F401

from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle._lazy import lazy_attributes
from paddle.device import cuda as cuda
from paddle.device.cuda import (
    device_count,
    empty_cache,
    get_device_capability,
    get_device_name,
    get_device_properties,
    max_memory_allocated,
    max_memory_reserved,
    memory_allocated,
    memory_reserved,
    reset_max_memory_reserved,
)
from paddle.device.streams import (
    Event,
    Stream,
    current_stream,
    set_stream,
    stream_guard,
    synchronize,
)
from paddle.framework import random as _random
from paddle.framework.place import Place, device_kind, device_name, named_if_number, to_place

StreamContext = stream_guard
_convert_to_place = to_place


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


class device_guard:
    """Selects `device` within a `with` block."""

    def __init__(self, device: Any) -> None:
        self._kind = device_kind(named_if_number(device))

    def __enter__(self) -> None:
        self._previous = _C.get_default_device()
        _C.set_default_device(self._kind or self._previous)

    def __exit__(self, *exception: object) -> None:
        _C.set_default_device(self._previous)


class device(device_guard):
    """`device_guard`, by default of the current device."""

    def __init__(self, device: Any = None) -> None:
        super().__init__(device)


def XPUPlace(dev_id: int) -> Place:
    """Raises, since there is no such device."""
    raise invalid_argument("device", "an XPU cannot be used; the devices are 'cpu' and 'gpu'")


def IPUPlace() -> Place:
    """Raises, since there is no such device."""
    raise invalid_argument("device", "an IPU cannot be used; the devices are 'cpu' and 'gpu'")


def manual_seed(seed: int) -> None:
    """The same as `paddle.seed`."""
    _random.seed(seed)


def get_rng_state(device: Any = None) -> _random.State:
    """The state of the random generator."""
    return _random.get_rng_state(device)[0]


def set_rng_state(new_state: _random.State, device: Any = None) -> None:
    """Restores a state from `get_rng_state`."""
    _random.set_rng_state([new_state], device)


def is_available() -> bool:
    """Whether there is an accelerator."""
    return device_count() > 0


def is_bf16_supported(including_emulation: bool = True) -> bool:
    """Whether there is a GPU, and it computes in bfloat16."""
    return is_available() and (including_emulation or get_device_capability()[0] >= 8)


def is_current_stream_capturing() -> bool:
    """Whether a CUDA graph is being recorded, which never happens."""
    return False


def get_all_device_type() -> list[str]:
    """The kinds of accelerator that can be used."""
    return ["gpu"] * device_count()


def get_available_device() -> list[str]:
    """The names of the accelerators that can be used."""
    return ["gpu:0"] * device_count()


def get_available_custom_device() -> list[str]:
    """None, since there are no plug-in devices."""
    return []


def get_all_custom_device_type() -> list[str]:
    """None, since there are no plug-in devices."""
    return []


def get_cudnn_version() -> int | None:
    """The version of cuDNN as a number, or None without a GPU."""
    return _C.gpu_info()["cudnn"] if is_compiled_with_cuda() else None


def is_compiled_with_cuda() -> bool:
    """Whether a GPU can be used, since that is what programs ask this for."""
    return _C.gpu_obstacle() is None


def is_compiled_with_custom_device(device_type: str) -> bool:
    """False, since there is no plug-in device."""
    return device_type in get_all_custom_device_type()


def is_compiled_with_cinn() -> bool:
    """False, since there is no CINN compiler."""
    return False


def is_compiled_with_distribute() -> bool:
    """Whether `paddle.distributed` can join several processes."""
    return True


def is_compiled_with_ipu() -> bool:
    """False, since there is no IPU backend."""
    return False


def is_compiled_with_rocm() -> bool:
    """False, since there is no ROCm backend."""
    return False


def is_compiled_with_xpu() -> bool:
    """False, since there is no XPU backend."""
    return False


_TYPED_TENSORS = [
    "BFloat16",
    "Bool",
    "Byte",
    "Char",
    "Double",
    "Float",
    "Half",
    "Int",
    "Long",
    "Short",
]

__getattr__, __dir__ = lazy_attributes(
    __name__, [], {f"{name}Tensor": "paddle.tensor.creation" for name in _TYPED_TENSORS}
)
