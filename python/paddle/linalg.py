"""Products and norms."""

from paddle.tensor.linalg import cross, matmul, matrix_norm, norm, vecdot, vector_norm
from paddle.tensor.manipulation import matrix_transpose
from paddle.tensor.matrices import diagonal

__all__ = [
    "cross",
    "diagonal",
    "matmul",
    "matrix_norm",
    "matrix_transpose",
    "norm",
    "vecdot",
    "vector_norm",
]
