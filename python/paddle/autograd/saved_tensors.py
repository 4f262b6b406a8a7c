"""Hooks that decide where the values which a backward pass needs are kept."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle._errors import invalid_argument, wrong_type

_OP = "saved_tensors_hooks"


class saved_tensors_hooks:
    """In the block, ops keep `pack_hook(tensor)` in place of each tensor that their gradient reads.

    Each backward pass gets the tensor back from `unpack_hook`. Of nested blocks the innermost
    counts. A function that `to_static` captured keeps its values itself.
    """

    def __init__(
        self, pack_hook: Callable[[Tensor], Any], unpack_hook: Callable[[Any], Tensor]
    ) -> None:
        for argument, hook in ("pack_hook", pack_hook), ("unpack_hook", unpack_hook):
            if not callable(hook):
                raise wrong_type(_OP, argument, "callable", hook)
        self.pack_hook, self.unpack_hook = pack_hook, unpack_hook
        self._outer: list[Any] = []

    def __enter__(self) -> None:
        self._outer.append(_C.set_packer(self._pack))

    def __exit__(self, *exception: object) -> None:
        _C.set_packer(self._outer.pop())

    def _pack(self, tensor: Tensor) -> Callable[[], Tensor]:
        current = _C.set_packer(None)  # The hook's own ops must not come back here.
        try:
            packed = self.pack_hook(tensor)
        finally:
            _C.set_packer(current)
        shape, dtype, device = list(tensor.shape), tensor.dtype, tensor._device()[0]
        version = packed.inplace_version if isinstance(packed, Tensor) else None

        def unpack() -> Tensor:
            if version is not None and packed.inplace_version != version:
                raise RuntimeError(
                    f"(PermissionDenied) {_OP}: a packed tensor of shape {shape} has been "
                    "modified by an inplace operation"
                )
            value = self.unpack_hook(packed)
            if not isinstance(value, Tensor):
                raise wrong_type(_OP, "the result of unpack_hook", "a Tensor", value)
            if value.shape != shape or value.dtype is not dtype:
                found = f"{value.dtype} {list(value.shape)}"
                raise invalid_argument(_OP, f"packed {dtype} {shape}, but unpack_hook gave {found}")
            return _C.transfer(value.detach(), device)

        return unpack
