"""Observers, for `PTQ`."""

from paddle.quantization.observers.abs_max import AbsMaxChannelWiseWeightObserver, AbsmaxObserver
from paddle.quantization.observers.groupwise import GroupWiseWeightObserver
from paddle.quantization.observers.histogram import HistObserver, KLObserver

__all__ = [
    "AbsMaxChannelWiseWeightObserver",
    "AbsmaxObserver",
    "GroupWiseWeightObserver",
    "HistObserver",
    "KLObserver",
]
