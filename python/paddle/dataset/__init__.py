"""Readers over the data sets of the PaddlePaddle book. Each file is downloaded once."""

from paddle._earlier import retired_names
from paddle.dataset import cifar, imikolov, mnist, uci_housing

__all__ = ["cifar", "imikolov", "mnist", "uci_housing"]

__getattr__ = retired_names(__name__, "paddle.vision.datasets, or write a reader of your own")
