"""Batches of lower-triangular matrices, a column at a time."""

import paddle
from paddle import _C
from paddle._C import Tensor


def diagonal(matrix: Tensor) -> Tensor:
    return matrix.diagonal(0, -2, -1)


def cholesky(matrix: Tensor) -> Tensor:
    """The factor of the symmetric part. Its diagonal has a NaN unless that is positive definite."""
    rest, columns, lead = (matrix + matrix.mT) / 2, [], [0] * (matrix.ndim - 2)
    for done in range(matrix.shape[-1]):
        column = rest[..., :1] * _C.rsqrt(rest[..., :1, :1])
        columns.append(_C.pad(column, [*lead, done, 0], [*lead, 0, 0], 0))
        rest = rest[..., 1:, 1:] - column[..., 1:, :] * column[..., 1:, :].mT
    return _C.concat(columns, -1)


def inverse(factor: Tensor) -> Tensor:
    rest, rows = paddle.eye(factor.shape[-1], dtype=factor.dtype, device=factor.place), []
    for i in range(factor.shape[-1]):
        rows.append(rest[..., :1, :] / factor[..., i : i + 1, i : i + 1])
        rest = rest[..., 1:, :] - factor[..., i + 1 :, i : i + 1] * rows[-1]
    return _C.concat(rows, -2)
