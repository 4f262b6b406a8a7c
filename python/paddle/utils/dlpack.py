"""Sharing memory with other array libraries through DLPack."""

from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle._errors import wrong_type
from paddle.framework.place import device_kind

__all__ = ["from_dlpack", "to_dlpack"]

CPU_DEVICE = (1, 0)


def to_dlpack(x: Tensor) -> Any:
    """A capsule that shares the memory of `x`, to be consumed once."""
    if not isinstance(x, Tensor):
        raise wrong_type("to_dlpack", "x", "a Tensor", x)
    return _C.to_dlpack(x.detach(), False)


def from_dlpack(dlpack: Any, *, device: Any = None, copy: bool | None = None) -> Tensor:
    """A tensor that shares the memory of a capsule, or of an object with `__dlpack__`."""
    kind = device_kind(device, "cpu")
    if kind != "cpu" and copy is False:
        raise BufferError("from_dlpack: only a copy can be on the GPU")
    if hasattr(dlpack, "__dlpack__"):
        try:
            dlpack = dlpack.__dlpack__(max_version=(1, 0))
        except TypeError:  # The protocol's way to recognise a producer from before DLPack 1.0.
            dlpack = dlpack.__dlpack__()
    tensor = _C.transfer(_C.from_dlpack(dlpack), kind)
    return _C.clone(tensor) if copy else tensor


def export(
    x: Tensor,
    *,
    stream: Any = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> Any:
    """`Tensor.__dlpack__`."""
    if not x.stop_gradient:
        raise BufferError("__dlpack__: the tensor needs a gradient, so export its detach()")
    if dl_device is not None and tuple(dl_device) != CPU_DEVICE:
        raise BufferError(f"__dlpack__: the tensor is on device {CPU_DEVICE}, not {dl_device}")
    return _C.to_dlpack(_C.clone(x) if copy else x, max_version is not None and max_version[0] >= 1)
