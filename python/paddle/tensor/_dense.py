"""What `Tensor.get_tensor` gives."""

from typing import Any

from paddle._C import Tensor
from paddle.static.scope import DenseTensor


class Contents(DenseTensor):
    """The memory of a tensor, through which that tensor can be given other values."""

    def __init__(self, owner: Tensor) -> None:
        super().__init__(owner.detach())
        self._owner = owner

    def set(self, array: Any, place: Any = None) -> None:
        super().set(array, place)
        self._owner._share(self)
