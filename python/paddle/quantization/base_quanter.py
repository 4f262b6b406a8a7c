"""The interface of a layer that simulates rounding."""

from __future__ import annotations

import abc
from typing import Any

from paddle._C import Tensor
from paddle.nn.layer.layers import Layer


class BaseQuanter(Layer, metaclass=abc.ABCMeta):
    """Learns a tensor's range, and tells `convert` of it."""

    def __init__(self) -> None:
        super().__init__()

    @abc.abstractmethod
    def forward(self, input: Tensor) -> Tensor:
        """The input, as the quantized model would have it."""

    @abc.abstractmethod
    def scales(self) -> Any:
        """The value of the highest level, or one for each channel. None before any data."""

    @abc.abstractmethod
    def zero_points(self) -> Any:
        """None or zeros, since levels are symmetric."""

    @abc.abstractmethod
    def quant_axis(self) -> int:
        """The axis of the channels, or -1 for a single scale."""

    @abc.abstractmethod
    def bit_length(self) -> int:
        """From 2 to 16."""

    def observe(self, input: Tensor) -> Tensor:
        """Learns from the input, and gives it back unchanged."""
        self(input)
        return input
