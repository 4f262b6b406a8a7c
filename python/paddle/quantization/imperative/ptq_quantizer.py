"""The range finders of `ImperativePTQ`, each a front for an observer."""

from __future__ import annotations

import abc
from collections.abc import Sequence
from typing import Any

from paddle._C import Tensor
from paddle.nn.layer.layers import Layer
from paddle.nn.quant._ranges import highest_level
from paddle.quantization import observers
from paddle.quantization.factory import ObserverFactory


class BaseQuantizer(abc.ABC):
    """Finds a range for each of the tensors that it is shown together."""

    def __init__(self, quant_bits: int = 8) -> None:
        highest_level(quant_bits)
        self.quant_bits = quant_bits
        self.abs_max_vals: list[Any] = []
        self.thresholds: list[Any] = []

    @abc.abstractmethod
    def sample_data(self, layer: Layer, tensors: Sequence[Tensor]) -> None:
        """Learns from one batch."""

    @abc.abstractmethod
    def cal_thresholds(self) -> None:
        """Fills `thresholds` with a number, or a list of them, for each tensor."""


class _ByObservers(BaseQuantizer):
    def __init__(self, factory: ObserverFactory) -> None:
        super().__init__(factory.kwargs["quant_bits"])
        self._factory = factory
        self._observers: list[Any] = []

    def sample_data(self, layer: Layer, tensors: Sequence[Tensor]) -> None:
        self._observers = self._observers or [self._factory._instance(layer) for _ in tensors]
        for observer, tensor in zip(self._observers, tensors, strict=True):
            observer(tensor)
        self.abs_max_vals = [observer._max.tolist() for observer in self._observers]

    def cal_thresholds(self) -> None:
        self.thresholds = [observer.scales().tolist() for observer in self._observers]


class AbsmaxQuantizer(_ByObservers):
    """The largest magnitude."""

    def __init__(self, quant_bits: int = 8) -> None:
        super().__init__(observers.AbsmaxObserver(quant_bits))


class PerChannelAbsmaxQuantizer(_ByObservers):
    """The largest magnitude of each output channel of a weight."""

    def __init__(self, quant_bits: int = 8) -> None:
        super().__init__(observers.AbsMaxChannelWiseWeightObserver(quant_bits))


class HistQuantizer(_ByObservers):
    """A percentile of the magnitudes. Bins are merged exactly, with no use for `upsample_bins`."""

    def __init__(
        self,
        quant_bits: int = 8,
        bins: int = 1024,
        upsample_bins: int = 64,
        hist_percent: float = 0.99999,
    ) -> None:
        super().__init__(observers.HistObserver(quant_bits, bins, hist_percent))


class KLQuantizer(_ByObservers):
    """The range with the least Kullback-Leibler divergence."""

    def __init__(self, quant_bits: int = 8, bins: int = 1024, upsample_bins: int = 64) -> None:
        super().__init__(observers.KLObserver(quant_bits, bins))
