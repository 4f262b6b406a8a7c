"""Observers that clip rare large values, to give the others finer steps."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

import paddle
from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle.nn.layer.layers import Layer
from paddle.nn.quant._ranges import highest_level
from paddle.quantization.factory import ObserverFactory
from paddle.quantization.observers.abs_max import AbsmaxObserverLayer
from paddle.tensor._support import widened


class _HistogramObserverLayer(AbsmaxObserverLayer):
    """Counts magnitudes in equal bins from 0. Zeros are exact in any range, and are left out."""

    def __init__(self, layer: Layer | None, quant_bits: int = 8, bins_count: int = 2048) -> None:
        super().__init__(layer, quant_bits)
        if not isinstance(bins_count, int) or not 1 <= bins_count <= 2**16:
            message = f"bins_count must be from 1 to 65536, but got {bins_count!r}"
            raise invalid_argument(type(self).__name__, message)
        self._counts = np.zeros(bins_count)
        self._top = 0.0
        self._threshold: Tensor | None = None

    def forward(self, input: Tensor) -> Tensor:
        super().forward(input)
        assert self._max is not None
        self._threshold, largest, bins = None, float(self._max), len(self._counts)
        if not 0 < largest < math.inf:
            return input
        if largest > self._top:
            self._widen(largest)
        magnitudes = widened(input.detach()).abs()
        counts = paddle.histogram(magnitudes, bins, 0, self._top).numpy()
        counts[0] -= int((magnitudes == 0).sum())
        self._counts = self._counts + counts
        return input

    def _widen(self, top: float) -> None:
        """Shares each old count among the new bins that its bin overlaps."""
        fractions = np.linspace(0, 1, len(self._counts) + 1)
        below = np.append(0, self._counts.cumsum())
        if self._top:
            self._counts = np.diff(np.interp(fractions * top, fractions * self._top, below))
        self._top = top

    def _bins_to_keep(self) -> int:
        raise NotImplementedError

    def cal_thresholds(self) -> None:
        if self._max is not None and self._threshold is None:
            share = self._bins_to_keep() / len(self._counts) if self._counts.any() else 1
            self._threshold = self._max * share

    def scales(self) -> Tensor | None:
        self.cal_thresholds()
        return self._threshold


class HistObserverLayer(_HistogramObserverLayer):
    def __init__(
        self,
        layer: Layer | None,
        quant_bits: int = 8,
        bins_count: int = 2048,
        percent: float = 0.99999,
    ) -> None:
        super().__init__(layer, quant_bits, bins_count)
        if not 0 < percent <= 1:
            raise invalid_argument("HistObserver", f"percent must be in (0, 1], but got {percent}")
        self._percent = percent

    def _bins_to_keep(self) -> int:
        below = self._counts.cumsum()
        return int(np.searchsorted(below, self._percent * below[-1])) + 1


class HistObserver(ObserverFactory):
    """The range that holds the share `percent` of the nonzero values."""

    def __init__(
        self, quant_bits: int = 8, bins_count: int = 2048, percent: float = 0.99999
    ) -> None:
        super().__init__(quant_bits=quant_bits, bins_count=bins_count, percent=percent)

    def _get_class(self) -> Any:
        return HistObserverLayer


class KLObserverLayer(_HistogramObserverLayer):
    # Values that repeat, such as those of a blank background, make spikes that a very narrow range
    # fits best. So it never clips more than this share of the values.
    _MOST_CLIPPED = 0.001

    def _divergence(self, kept: int) -> float:
        """Of the kept counts, spread evenly within each level, from the clipped counts."""
        counts = self._counts[:kept]
        level = np.arange(kept) * (highest_level(self._quant_bits) + 1) // kept
        clipped = np.append(counts[:-1], self._counts[kept - 1 :].sum())
        used = clipped > 0
        spread = np.bincount(level, counts)[level][used] / np.bincount(level, used)[level][used]
        if not spread.all():
            return math.inf
        exact = clipped[used] / clipped.sum()
        return float(exact @ np.log(exact * spread.sum() / spread))

    def _bins_to_keep(self) -> int:
        below, bins = self._counts.cumsum(), len(self._counts)
        fewest = int(np.searchsorted(below, (1 - self._MOST_CLIPPED) * below[-1])) + 1
        return min(range(bins, fewest - 1, -max(bins // 256, 1)), key=self._divergence)


class KLObserver(ObserverFactory):
    """The range whose levels lose the least information, by Kullback-Leibler divergence."""

    def __init__(self, quant_bits: int = 8, bins_count: int = 2048) -> None:
        super().__init__(quant_bits=quant_bits, bins_count=bins_count)

    def _get_class(self) -> Any:
        return KLObserverLayer
