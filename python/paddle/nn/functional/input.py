"""Functions that turn indices into vectors."""

from __future__ import annotations

from paddle import _C
from paddle._aliases import aliases
from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle.autograd import row_gradients
from paddle.framework.dtype import INTEGERS, float32, int64
from paddle.framework.parameter import EagerParamBase
from paddle.nn.functional._arguments import require_indices
from paddle.nn.functional._sizes import holds, truncated
from paddle.tensor._sizes import size_of, surely
from paddle.tensor._support import (
    require_rank,
    require_tensor,
    widened,
)
from paddle.tensor.linalg import vector_norm


@aliases(input="x")
def one_hot(x: Tensor, num_classes: int | Tensor = -1, name: str | None = None) -> Tensor:
    """A float32 row for each index, with a 1 at that index. -1 infers the number of classes."""
    require_tensor("one_hot", "x", x)
    count = truncated(num_classes)
    if surely(count == -1) and not surely(size_of(x) == 0):
        count = truncated(_C.max(x, (), False)) + 1
    if not holds("one_hot", count >= 0):
        raise invalid_argument("one_hot", f"cannot make {count} classes for x of {list(x.shape)}")
    require_indices("one_hot", "class indices", x, count)
    return _C.cast(_C.unsqueeze(_C.cast(x, int64), -1) == _C.iota(count, int64, x), float32)


def _rows(x: Tensor, table: Tensor) -> Tensor:
    return _C.take(table, (x,), 0, "embedding")


def _can_keep_rows(weight: Tensor) -> bool:
    is_trained = _C.is_grad_enabled() and not _C.current_capture() and not weight.stop_gradient
    return is_trained and isinstance(weight, EagerParamBase) and weight.is_leaf


def embedding_renorm_(x: Tensor, weight: Tensor, max_norm: float, norm_type: float = 2.0) -> Tensor:
    """Shrinks in place the rows of `weight` that `x` names, to a norm of at most `max_norm`."""
    require_rank("embedding_renorm_", "weight", weight, 2, 2)
    table = weight.detach()
    rows = widened(_rows(x, table))
    norms = vector_norm(rows, norm_type, -1, True)
    table[x] = _C.cast(_C.where(norms > max_norm, rows * (max_norm / norms), rows), weight.dtype)
    return weight


@aliases(input="x")
def embedding(
    x: Tensor,
    weight: Tensor,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    sparse: bool = False,
    scale_grad_by_freq: bool = False,
    name: str | None = None,
) -> Tensor:
    """The rows of `weight` that `x` names. Row `padding_idx` reads as zeros and learns nothing.

    If `sparse`, a parameter keeps the gradient of those rows alone, until its `grad` is read.
    """
    require_tensor("embedding", "x", x)
    require_rank("embedding", "weight", weight, 2, 2)
    if x.dtype not in INTEGERS:
        raise NotImplementedError(
            f"(Unimplemented) embedding: x must hold integers, but is {x.dtype}"
        )
    count = weight.shape[0]
    if padding_idx is not None and not holds("embedding", count > max(padding_idx, ~padding_idx)):
        raise invalid_argument(
            "embedding", f"padding_idx must be in [{-count}, {count}), but got {padding_idx}"
        )
    if sparse:
        weight._is_sparse_table = True
    if max_norm is not None:
        embedding_renorm_(x, weight, max_norm, norm_type)
    by_rows = sparse and _can_keep_rows(weight)
    rows = row_gradients.look_up(x, weight) if by_rows else _rows(x, weight)
    if scale_grad_by_freq:
        slots = _C.reshape(x.unique(return_inverse=True)[1], x.shape) if by_rows else x
        zeros = _C.full((size_of(x) if by_rows else count, 1), 0, int64, x)
        uses = _C.put(zeros, _C.full((*x.shape, 1), 1, int64, x), (slots,), 0, True, "embedding")
        # Interpolating between equal values changes only the gradient.
        rows = _C.lerp(rows.detach(), rows, 1 / _C.cast(_rows(slots, uses), rows.dtype))
    if padding_idx is not None:
        rows = _C.where(_C.unsqueeze(x, -1) == padding_idx + count * (padding_idx < 0), 0, rows)
    return rows
