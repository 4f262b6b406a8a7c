"""What `Tensor.get_tensor` gives."""

from paddle._C import Tensor
from paddle.static.scope import DenseTensor


class Contents(DenseTensor):
    """The values of a tensor, through which it can be given others, of any shape and dtype."""

    def _hold(self, value: Tensor) -> None:
        self._tensor()._share(value)
