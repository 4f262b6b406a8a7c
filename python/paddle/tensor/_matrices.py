"""What the functions on batches of matrices share."""

from paddle import _C
from paddle._C import Tensor
from paddle.framework.dtype import COMPLEXES, int64
from paddle.tensor._sizes import check
from paddle.tensor._support import require_rank


def require_square(op: str, argument: str, x: Tensor) -> None:
    require_rank(op, argument, x, 2)
    shape = x.shape
    check(op, shape[-2] == shape[-1], "matrices must be square", lambda: list(shape))


def identity_for(op: str, x: Tensor) -> Tensor:
    """Identity matrices, in the shape and dtype of the square matrices `x`."""
    require_square(op, "x", x)
    steps = _C.iota(x.shape[-1], int64, x)
    return _C.expand(_C.cast(_C.unsqueeze(steps, (1,)) == steps, x.dtype), x.shape)


def transposed(x: Tensor) -> Tensor:
    return _C.swapaxes(x, -2, -1)


def conjugate(x: Tensor) -> Tensor:
    return _C.conj(x) if x.dtype in COMPLEXES else x


def adjoint(x: Tensor) -> Tensor:
    return transposed(conjugate(x))
