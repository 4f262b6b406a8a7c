"""Turns float models into ones that store and compute int8. See docs/quantization.md."""

from paddle.quantization import observers, quanters
from paddle.quantization.base_observer import BaseObserver
from paddle.quantization.base_quanter import BaseQuanter
from paddle.quantization.config import QuantConfig
from paddle.quantization.factory import quanter
from paddle.quantization.imperative import (
    AbsmaxQuantizer,
    BaseQuantizer,
    HistQuantizer,
    ImperativePTQ,
    ImperativeQuantAware,
    KLQuantizer,
    PerChannelAbsmaxQuantizer,
    PTQConfig,
)
from paddle.quantization.ptq import PTQ
from paddle.quantization.qat import QAT

__all__ = [
    "PTQ",
    "QAT",
    "AbsmaxQuantizer",
    "BaseObserver",
    "BaseQuanter",
    "BaseQuantizer",
    "HistQuantizer",
    "ImperativePTQ",
    "ImperativeQuantAware",
    "KLQuantizer",
    "PTQConfig",
    "PerChannelAbsmaxQuantizer",
    "QuantConfig",
    "observers",
    "quanter",
    "quanters",
]
