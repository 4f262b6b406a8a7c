"""Tensor functions as layers, which gives quantization something to observe or replace."""

from __future__ import annotations

from collections.abc import Sequence

import paddle
from paddle._C import Tensor
from paddle.nn.layer.layers import Layer


class FloatFunctionalLayer(Layer):
    def __init__(self) -> None:
        super().__init__()


class add(FloatFunctionalLayer):
    def forward(self, x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
        return paddle.add(x, y)


class subtract(FloatFunctionalLayer):
    def forward(self, x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
        return paddle.subtract(x, y)


class multiply(FloatFunctionalLayer):
    def forward(self, x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
        return paddle.multiply(x, y)


class divide(FloatFunctionalLayer):
    def forward(self, x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
        return paddle.divide(x, y)


class matmul(FloatFunctionalLayer):
    def forward(
        self,
        x: Tensor,
        y: Tensor,
        transpose_x: bool = False,
        transpose_y: bool = False,
        name: str | None = None,
    ) -> Tensor:
        return paddle.matmul(x, y, transpose_x, transpose_y)


class reshape(FloatFunctionalLayer):
    def forward(self, x: Tensor, shape: Sequence[int] | Tensor, name: str | None = None) -> Tensor:
        return paddle.reshape(x, shape)


class transpose(FloatFunctionalLayer):
    def forward(self, x: Tensor, perm: Sequence[int], name: str | None = None) -> Tensor:
        return paddle.transpose(x, perm)


class concat(FloatFunctionalLayer):
    def forward(self, x: Sequence[Tensor], axis: int = 0, name: str | None = None) -> Tensor:
        return paddle.concat(x, axis)


class flatten(FloatFunctionalLayer):
    def forward(
        self, x: Tensor, start_axis: int = 0, stop_axis: int = -1, name: str | None = None
    ) -> Tensor:
        return paddle.flatten(x, start_axis, stop_axis)
