"""The few experimental names that projects depend on."""

from paddle.incubate import autograd, nn

__all__ = ["autograd", "nn"]
