"""Spectral normalisation of a layer's weight."""

from __future__ import annotations

import dataclasses

from paddle import _C
from paddle._C import Tensor
from paddle.framework import _mode
from paddle.nn.functional._spectral import as_matrix, power_iteration, spectrally_normalized
from paddle.nn.functional.norm import normalize
from paddle.nn.layer import Conv1DTranspose, Conv2DTranspose, Conv3DTranspose, Linear
from paddle.nn.layer.layers import L, Layer
from paddle.nn.utils._derived import derive, parts, underived_parameter
from paddle.tensor._support import normalize_axis

_INPUTS_FIRST = (Conv1DTranspose, Conv2DTranspose, Conv3DTranspose, Linear)


@dataclasses.dataclass(frozen=True)
class SpectralNorm:
    name: str
    n_power_iterations: int
    dim: int
    eps: float

    def _state(self, layer: Layer) -> list[Tensor]:
        return parts(layer, self.name, "_orig", "_u", "_v")

    def __call__(self, layer: Layer) -> Tensor:
        weight, u, v = self._state(layer)
        # Another call may refine the vectors before the backward pass of this one.
        return spectrally_normalized(weight, self.dim, _C.clone(u), _C.clone(v))

    def refine(self, layer: Layer, inputs: object) -> None:
        if layer.training:
            weight, u, v = self._state(layer)
            better = power_iteration(weight, self.dim, u, v, self.n_power_iterations, self.eps)
            for vector, value in zip((u, v), better, strict=True):
                _C.assign_(vector, value)


def spectral_norm(
    layer: L,
    name: str = "weight",
    n_power_iterations: int = 1,
    eps: float = 1e-12,
    dim: int | None = None,
) -> L:
    """Divides a parameter, kept as `name_orig`, by an estimate of its largest singular value.

    Each call in training refines the singular vectors, `name_u` and `name_v`. Rows are axis `dim`,
    which by default is that of the layer's outputs.
    """
    weight = underived_parameter("spectral_norm", layer, name)
    if n_power_iterations <= 0:
        raise ValueError(
            f"spectral_norm: n_power_iterations must be positive, but got {n_power_iterations}"
        )
    dim = int(isinstance(layer, _INPUTS_FIRST)) if dim is None else dim
    norm = SpectralNorm(
        name, n_power_iterations, normalize_axis("spectral_norm", dim, weight.ndim), eps
    )
    derive(layer, name, norm)
    layer.add_parameter(f"{name}_orig", weight)
    with _mode.dynamic_mode():
        for suffix, size in zip(
            ("_u", "_v"), as_matrix(weight.detach(), norm.dim).shape, strict=True
        ):
            vector = _C.normal([size], 0.0, 1.0, weight.dtype, weight)
            layer.register_buffer(name + suffix, normalize(vector, 2, 0, eps))
    layer.register_forward_pre_hook(norm.refine)
    return layer
