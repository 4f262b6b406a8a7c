"""NumPy, for single ops, working in place where that saves a temporary."""

import operator
from collections.abc import Callable
from functools import partial

import numpy as np
from tools.benchmark.kit import DROPOUT, EPSILON, Kit

RNG = np.random.default_rng(1)


def softmax(x: np.ndarray) -> np.ndarray:
    y = x - x.max(-1, keepdims=True)
    np.exp(y, out=y)
    y /= y.sum(-1, keepdims=True)
    return y


def layer_norm(x: np.ndarray, weight: np.ndarray, bias: np.ndarray) -> np.ndarray:
    y = x - x.mean(-1, keepdims=True)
    y /= np.sqrt(np.vecdot(y, y)[:, None] / y.shape[-1] + EPSILON)
    y *= weight
    y += bias
    return y


def dropout(x: np.ndarray) -> np.ndarray:
    y = RNG.random(x.shape, np.float32)
    np.multiply(x, y >= DROPOUT, out=y)
    y *= 1 / (1 - DROPOUT)
    return y


OPS: dict[str, Callable[..., np.ndarray]] = {
    "add": operator.add,
    "linear": lambda x, weight, bias: x @ weight + bias,
    "exp": np.exp,
    "softmax": softmax,
    "layer_norm": layer_norm,
    "transpose": lambda x: x.T.copy(),
    "randn": lambda x: RNG.standard_normal(x.shape, np.float32),
    "dropout": dropout,
    "matmul": operator.matmul,
}


class Side(Kit):
    version = np.__version__

    def op(self, name: str, operands: list[np.ndarray]) -> Callable[[], np.ndarray]:
        return partial(OPS[name], *operands)
