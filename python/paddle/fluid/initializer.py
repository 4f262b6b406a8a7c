"""Initializers. A `seed` other than 0 gives the same values at every use."""

from __future__ import annotations

from typing import Any

from paddle._C import Tensor
from paddle._earlier import retired_names
from paddle.framework.random import private_stream
from paddle.nn import initializer as _today
from paddle.nn.initializer import Initializer


class Constant(_today.Constant):
    def __init__(self, value: float = 0.0, force_cpu: bool = False) -> None:
        super().__init__(value)


class _Random(Initializer):
    def __init__(self, draw: Initializer, seed: int) -> None:
        self._draw, self._seed = draw, seed

    def forward(self, param: Tensor, block: Any = None) -> None:
        if not self._seed:
            return self._draw(param)
        with private_stream(self._seed):
            return self._draw(param)


class Uniform(_Random):
    def __init__(self, low: float = -1.0, high: float = 1.0, seed: int = 0) -> None:
        super().__init__(_today.Uniform(low, high), seed)


class Normal(_Random):
    def __init__(self, loc: float = 0.0, scale: float = 1.0, seed: int = 0) -> None:
        super().__init__(_today.Normal(loc, scale), seed)


class TruncatedNormal(_Random):
    """Within two deviations of `loc`."""

    def __init__(self, loc: float = 0.0, scale: float = 1.0, seed: int = 0) -> None:
        super().__init__(_today.TruncatedNormal(loc, scale, loc - 2 * scale, loc + 2 * scale), seed)


class Xavier(_Random):
    def __init__(
        self,
        uniform: bool = True,
        fan_in: float | None = None,
        fan_out: float | None = None,
        seed: int = 0,
    ) -> None:
        kind = _today.XavierUniform if uniform else _today.XavierNormal
        super().__init__(kind(fan_in, fan_out), seed)


class MSRA(_Random):
    def __init__(self, uniform: bool = True, fan_in: float | None = None, seed: int = 0) -> None:
        super().__init__((_today.KaimingUniform if uniform else _today.KaimingNormal)(fan_in), seed)


Bilinear = BilinearInitializer = _today.Bilinear
NumpyArrayInitializer = _today.Assign
ConstantInitializer = Constant
UniformInitializer = Uniform
NormalInitializer = Normal
TruncatedNormalInitializer = TruncatedNormal
XavierInitializer = Xavier
MSRAInitializer = MSRA

__getattr__ = retired_names(__name__, "paddle.nn.initializer")
