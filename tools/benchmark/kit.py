"""What a framework gives the models, which are written once for all of them."""

import math
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple, TypeAlias

import numpy as np

Tensor: TypeAlias = Any
Layer: TypeAlias = Callable[[Tensor], Tensor]
AnyKit: TypeAlias = Any
Step: TypeAlias = Callable[[], tuple[Tensor, Tensor]]

# Small, so that thousands of steps on one batch do not drive the gradients into subnormals.
LEARNING_RATE = 1e-5
DROPOUT = 0.1
EPSILON = 1e-5


class Task(NamedTuple):
    forward: Callable[..., tuple[Tensor, Tensor]]
    """From a batch to the loss and the model's output."""
    batch: Callable[[], tuple[Tensor, ...]]
    """Draws the next batch."""
    net: Layer | None = None
    """From the first tensor of a batch to the model's output."""


class Kit:
    """The base of each side. Sides draw weights in Paddle's order and layout, so they all start
    from the same numbers, whatever their dtype.

    Every side adds `version` and `op(name, operands)`, which returns the call to time. One that
    trains also adds `images`, `trainer`, `predictor`, `set_dropout`, and the layers and functions
    of models.py.
    """

    def __init__(self, dtype: str = "float32") -> None:
        self.dtype = dtype
        self.rng = np.random.default_rng(0)
        self.inference: Callable[[], Any] = nullcontext

    def data(self, *shape: int) -> np.ndarray:
        return self.rng.standard_normal(shape, np.float32).astype(self.dtype, copy=False)

    def weight(self, shape: Sequence[int]) -> np.ndarray:
        fan_in = shape[0] if len(shape) <= 2 else math.prod(shape[1:])
        return (self.rng.standard_normal(shape, np.float32) * fan_in**-0.5).astype(self.dtype)

    def tensor(self, array: np.ndarray, with_grad: bool = False) -> Tensor:
        return array

    def sample(self, x: Tensor, stride: int) -> np.ndarray:
        """Every `stride`-th element, without a full copy that would count as peak memory."""
        return np.asarray(x).ravel()[::stride]
