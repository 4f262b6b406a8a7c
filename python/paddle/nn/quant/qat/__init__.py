"""The layers that `QAT` and `PTQ` put in place of float ones."""

from paddle.nn.quant.qat.conv import QuantedConv2D
from paddle.nn.quant.qat.linear import QuantedLinear

__all__ = ["QuantedConv2D", "QuantedLinear"]
