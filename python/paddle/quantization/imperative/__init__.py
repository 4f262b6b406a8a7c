"""The older interface, which quantizes by layer type and converts as it saves."""

from paddle.quantization.imperative.ptq import ImperativePTQ
from paddle.quantization.imperative.ptq_config import PTQConfig, default_ptq_config
from paddle.quantization.imperative.ptq_quantizer import (
    AbsmaxQuantizer,
    BaseQuantizer,
    HistQuantizer,
    KLQuantizer,
    PerChannelAbsmaxQuantizer,
)
from paddle.quantization.imperative.qat import ImperativeQuantAware

__all__ = [
    "AbsmaxQuantizer",
    "BaseQuantizer",
    "HistQuantizer",
    "ImperativePTQ",
    "ImperativeQuantAware",
    "KLQuantizer",
    "PTQConfig",
    "PerChannelAbsmaxQuantizer",
    "default_ptq_config",
]
