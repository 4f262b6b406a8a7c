"""Dense layers, label smoothing and similarity. Dropout, padding and resizing show here too."""

from __future__ import annotations

from typing import Any

from paddle import _C
from paddle._aliases import aliases
from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle.framework.dtype import float64, int64
from paddle.nn.functional._arguments import (
    require_floats,
    require_indices,
    require_one_process,
    require_probability,
    require_shape,
)
from paddle.nn.functional._dropout import alpha_dropout as alpha_dropout
from paddle.nn.functional._dropout import dropout as dropout
from paddle.nn.functional._dropout import dropout1d as dropout1d
from paddle.nn.functional._dropout import dropout2d as dropout2d
from paddle.nn.functional._dropout import dropout3d as dropout3d
from paddle.nn.functional._dropout import feature_alpha_dropout as feature_alpha_dropout
from paddle.nn.functional._interpolate import interpolate as interpolate
from paddle.nn.functional._interpolate import upsample as upsample
from paddle.nn.functional._pad import pad as pad
from paddle.nn.functional._pad import zeropad2d as zeropad2d
from paddle.nn.functional._patches import fold as fold
from paddle.nn.functional._patches import unfold as unfold
from paddle.tensor._sizes import larger
from paddle.tensor._support import (
    narrowed,
    require_rank,
    require_tensor,
    widened,
)
from paddle.tensor.linalg import vector_norm


def linear(
    x: Tensor, weight: Tensor, bias: Tensor | None = None, name: str | None = None
) -> Tensor:
    """x @ weight + bias, with `weight` of shape [in_features, out_features]."""
    return _C.linear(x, weight, bias)


def bilinear(
    x1: Tensor, x2: Tensor, weight: Tensor, bias: Tensor | None = None, name: str | None = None
) -> Tensor:
    """out[n, k] = x1[n] @ weight[k] @ x2[n] + bias[0, k]."""
    require_rank("bilinear", "x1", x1, 2, 2)
    require_rank("bilinear", "weight", weight, 3, 3)
    outputs, left, right = weight.shape
    require_shape("bilinear", "x1", x1, [x1.shape[0], left])
    require_shape("bilinear", "x2", x2, [x1.shape[0], right])
    result = _C.transpose(_C.sum((x1 @ weight) * x2, 2, False), (1, 0))
    if bias is not None:
        require_shape("bilinear", "bias", bias, [1, outputs])
        result = result + bias
    return _C.contiguous(result)


def label_smooth(
    label: Tensor, prior_dist: Tensor | None = None, epsilon: float = 0.1, name: str | None = None
) -> Tensor:
    """Moves distributions over the last axis by `epsilon` towards a prior, uniform by default."""
    require_probability("label_smooth", "epsilon", epsilon)
    require_floats("label_smooth", "label", label)
    if label.ndim == 0:
        raise invalid_argument("label_smooth", "label needs an axis of classes, but is 0-D")
    classes = label.shape[-1]
    if prior_dist is None:
        return _C.scale(label, 1 - epsilon, epsilon / larger(classes, 1))
    require_tensor("label_smooth", "prior_dist", prior_dist)
    prior = _C.reshape(prior_dist.detach(), -1)
    require_shape("label_smooth", "prior_dist", prior, [classes])
    return _C.lerp(label, prior, epsilon)


@aliases(dim="axis")
def cosine_similarity(x1: Tensor, x2: Tensor, axis: int = 1, eps: float = 1e-8) -> Tensor:
    """dot(x1, x2) / max(|x1| * |x2|, eps) along `axis`, after broadcasting."""
    require_tensor("cosine_similarity", "x1", x1)
    require_tensor("cosine_similarity", "x2", x2)
    a, b = widened(x1), widened(x2)
    products = a * b
    shape = products.shape
    lengths = vector_norm(_C.expand(a, shape), 2, axis) * vector_norm(_C.expand(b, shape), 2, axis)
    result = _C.sum(products, axis, False) / _C.maximum(lengths, eps)
    return narrowed(result, x1) if x1.dtype is x2.dtype else result


def class_center_sample(
    label: Tensor, num_classes: int, num_samples: int, group: Any = None
) -> tuple[Tensor, Tensor]:
    """Keeps the classes in `label`, in order, and draws others until there are `num_samples`.

    Returns each label's position among the kept classes, and those classes (An et al., 2021).
    """
    op = "class_center_sample"
    require_one_process(op, group)
    require_rank(op, "label", label, 1, 1)
    if not 0 < num_samples <= num_classes:
        raise invalid_argument(
            op, f"num_samples must be in [1, {num_classes}], but got {num_samples}"
        )
    require_indices(op, "label", label, num_classes)
    one = _C.full((), 1, int64, label)
    present = _C.put(_C.full([num_classes], 0, int64, label), one, [label], 0, False, op)
    ranks = _C.cumsum(present, 0)
    draws = _C.uniform([num_classes], 0.0, 1.0, float64, label)
    order = _C.argsort(_C.where(present == 1, -1.0, draws), 0, False, -1)
    kept = order[: larger(_C.as_size(ranks[-1]), num_samples)]
    return _C.cast(ranks[label] - 1, label.dtype), _C.cast(kept, label.dtype)
