"""Parameters as one vector."""

from __future__ import annotations

from collections.abc import Iterable

from paddle import _C
from paddle._C import Tensor
from paddle.tensor._support import flat, require_rank


def parameters_to_vector(parameters: Iterable[Tensor], name: str | None = None) -> Tensor:
    """A copy of every value, end to end. It is a new leaf that wants a gradient."""
    vector = _C.concat([flat(parameter.detach()) for parameter in parameters], 0)
    vector.stop_gradient = False
    return vector


def vector_to_parameters(
    vec: Tensor, parameters: Iterable[Tensor], name: str | None = None
) -> None:
    """Copies a vector like that of `parameters_to_vector` into the parameters."""
    require_rank("vector_to_parameters", "vec", vec, 1, 1)
    targets = [parameter.detach() for parameter in parameters]
    sizes = [target.size for target in targets]
    if sum(sizes) != vec.size:
        raise ValueError(
            f"vector_to_parameters: the parameters hold {sum(sizes)} values, but vec {vec.size}"
        )
    for target, piece in zip(targets, _C.split(vec.detach(), sizes, 0), strict=True):
        _C.assign_(target, _C.reshape(piece, target.shape))
