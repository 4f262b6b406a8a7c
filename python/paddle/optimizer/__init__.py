"""Optimizers, and the learning-rate schedulers of `paddle.optimizer.lr`."""

from paddle.optimizer import lr as lr
from paddle.optimizer.adam import Adam
from paddle.optimizer.adamw import AdamW
from paddle.optimizer.momentum import Momentum
from paddle.optimizer.optimizer import Optimizer
from paddle.optimizer.sgd import SGD

__all__ = ["SGD", "Adam", "AdamW", "Momentum", "Optimizer"]
