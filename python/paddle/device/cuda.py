"""The GPU, its queue and its memory."""

from types import SimpleNamespace
from typing import Any

from paddle import _C
from paddle._errors import invalid_argument
from paddle.device.streams import Event as Event
from paddle.device.streams import Stream as Stream
from paddle.device.streams import current_stream as _current_stream
from paddle.device.streams import stream_guard as _stream_guard
from paddle.framework.place import device_kind, named_if_number

# The most memory that was reserved just before some was returned.
_reserved_peak = 0


def _require_gpu(device: Any) -> None:
    if device_kind(named_if_number(device or 0)) != "gpu":
        raise invalid_argument("device", f"a GPU is needed, but got {device!r}")


def device_count() -> int:
    """How many GPUs this process can use, which is at most one."""
    return int(_C.gpu_obstacle() is None)


def empty_cache() -> None:
    """Returns unused GPU memory to the driver, if there is a GPU."""
    global _reserved_peak
    if device_count():
        _reserved_peak = max_memory_reserved()
        _C.gpu_empty_cache()


def synchronize(device: Any = None) -> None:
    """Waits for the work queued on the GPU."""
    _require_gpu(device)
    _C.gpu_synchronize()


def current_stream(device: Any = None) -> Stream:
    """The stream that this thread last chose for the GPU."""
    _require_gpu(device)
    return _current_stream("gpu")


def stream_guard(stream: Stream | None) -> _stream_guard:
    """Makes `stream` current within a `with` block."""
    return _stream_guard(stream)


def get_device_properties(device: Any = None) -> Any:
    """`name`, `major`, `minor`, `total_memory` and `multi_processor_count`."""
    _require_gpu(device)
    return SimpleNamespace(**_C.gpu_info())


def get_device_name(device: Any = None) -> str:
    """The GPU's model."""
    return get_device_properties(device).name


def get_device_capability(device: Any = None) -> tuple[int, int]:
    """The GPU's compute capability, as (major, minor)."""
    properties = get_device_properties(device)
    return properties.major, properties.minor


def _memory(device: Any, figure: str) -> int:
    _require_gpu(device)
    return _C.gpu_memory_stats()[figure]


def memory_allocated(device: Any = None) -> int:
    """The bytes that tensors hold."""
    return _memory(device, "allocated")


def max_memory_allocated(device: Any = None) -> int:
    """The most bytes that tensors have held."""
    return _memory(device, "peak")


def memory_reserved(device: Any = None) -> int:
    """The bytes taken from the driver, in use or kept for reuse."""
    return _memory(device, "reserved")


def max_memory_reserved(device: Any = None) -> int:
    """The most bytes that were taken from the driver at once."""
    return max(_reserved_peak, memory_reserved(device))


def reset_max_memory_reserved(device: Any = None) -> None:
    """Starts `max_memory_reserved` again from the present amount."""
    global _reserved_peak
    _require_gpu(device)
    _reserved_peak = 0
