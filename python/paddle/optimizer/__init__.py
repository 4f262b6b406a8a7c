"""Optimizers, and the learning-rate schedulers of `paddle.optimizer.lr`."""

from paddle.optimizer import lr as lr
from paddle.optimizer.adadelta import Adadelta
from paddle.optimizer.adagrad import Adagrad
from paddle.optimizer.adam import Adam
from paddle.optimizer.adamax import Adamax
from paddle.optimizer.adamw import AdamW
from paddle.optimizer.asgd import ASGD
from paddle.optimizer.lamb import Lamb
from paddle.optimizer.lbfgs import LBFGS
from paddle.optimizer.momentum import Momentum
from paddle.optimizer.nadam import NAdam
from paddle.optimizer.optimizer import Optimizer
from paddle.optimizer.radam import RAdam
from paddle.optimizer.rmsprop import RMSProp
from paddle.optimizer.rprop import Rprop
from paddle.optimizer.sgd import SGD

__all__ = [
    "ASGD",
    "LBFGS",
    "SGD",
    "Adadelta",
    "Adagrad",
    "Adam",
    "AdamW",
    "Adamax",
    "Lamb",
    "Momentum",
    "NAdam",
    "Optimizer",
    "RAdam",
    "RMSProp",
    "Rprop",
]
