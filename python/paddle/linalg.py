"""Products, norms and covariances."""

from paddle.tensor.linalg import (
    cross,
    matmul,
    matrix_exp,
    matrix_norm,
    matrix_power,
    multi_dot,
    norm,
    vecdot,
    vector_norm,
)
from paddle.tensor.manipulation import matrix_transpose
from paddle.tensor.matrices import diagonal
from paddle.tensor.stat import corrcoef, cov

__all__ = [
    "corrcoef", "cov", "cross", "diagonal", "matmul", "matrix_exp", "matrix_norm", "matrix_power",
    "matrix_transpose", "multi_dot", "norm", "vecdot", "vector_norm",
]  # fmt: skip
