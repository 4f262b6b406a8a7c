"""Linear maps, embeddings and reshaping. Dropout, padding and resizing show here too."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddle import _C
from paddle._aliases import aliases
from paddle._C import Tensor
from paddle.framework import _mode
from paddle.framework.dtype import get_default_dtype
from paddle.framework.param_attr import ParamAttrLike
from paddle.framework.parameter import EagerParamBase
from paddle.nn import functional as F
from paddle.nn.layer._dropout import AlphaDropout as AlphaDropout
from paddle.nn.layer._dropout import Dropout as Dropout
from paddle.nn.layer._dropout import Dropout2D as Dropout2D
from paddle.nn.layer._dropout import Dropout3D as Dropout3D
from paddle.nn.layer._dropout import FeatureAlphaDropout as FeatureAlphaDropout
from paddle.nn.layer._options import describe
from paddle.nn.layer._pad import CircularPad1D as CircularPad1D
from paddle.nn.layer._pad import CircularPad2D as CircularPad2D
from paddle.nn.layer._pad import CircularPad3D as CircularPad3D
from paddle.nn.layer._pad import ConstantPad1D as ConstantPad1D
from paddle.nn.layer._pad import ConstantPad2D as ConstantPad2D
from paddle.nn.layer._pad import ConstantPad3D as ConstantPad3D
from paddle.nn.layer._pad import Pad1D as Pad1D
from paddle.nn.layer._pad import Pad2D as Pad2D
from paddle.nn.layer._pad import Pad3D as Pad3D
from paddle.nn.layer._pad import ReflectionPad1D as ReflectionPad1D
from paddle.nn.layer._pad import ReflectionPad2D as ReflectionPad2D
from paddle.nn.layer._pad import ReflectionPad3D as ReflectionPad3D
from paddle.nn.layer._pad import ReplicationPad1D as ReplicationPad1D
from paddle.nn.layer._pad import ReplicationPad2D as ReplicationPad2D
from paddle.nn.layer._pad import ReplicationPad3D as ReplicationPad3D
from paddle.nn.layer._pad import ZeroPad1D as ZeroPad1D
from paddle.nn.layer._pad import ZeroPad2D as ZeroPad2D
from paddle.nn.layer._pad import ZeroPad3D as ZeroPad3D
from paddle.nn.layer.layers import Layer
from paddle.nn.layer.vision import Fold as Fold
from paddle.nn.layer.vision import Unfold as Unfold
from paddle.nn.layer.vision import Upsample as Upsample
from paddle.nn.layer.vision import UpsamplingBilinear2D as UpsamplingBilinear2D
from paddle.nn.layer.vision import UpsamplingNearest2D as UpsamplingNearest2D
from paddle.tensor import unflatten


class Identity(Layer):
    """Returns its input. It takes any arguments, so that it can stand in for any layer."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__()

    def forward(self, input: Any) -> Any:
        return input


class Linear(Layer):
    """input @ weight + bias, where weight is [in_features, out_features]."""

    def __init__(
        self,
        in_features: int,
        out_features: int,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        name: str | None = None,
    ) -> None:
        super().__init__(dtype=get_default_dtype())
        self._weight_attr = weight_attr
        self._bias_attr = bias_attr
        self.weight = self.create_parameter([in_features, out_features], weight_attr)
        self.bias = self.create_parameter([out_features], bias_attr, is_bias=True)
        self.name = name

    def forward(self, input: Tensor) -> Tensor:
        return _C.linear(input, self.weight, self.bias)

    def extra_repr(self) -> str:
        inputs, outputs = self.weight.shape
        return describe(in_features=inputs, out_features=outputs, dtype=self._dtype, name=self.name)


class Bilinear(Layer):
    """out[:, k] sums x1[:, i] * weight[k, i, j] * x2[:, j] over i and j, plus bias[0, k]."""

    def __init__(
        self,
        in1_features: int,
        in2_features: int,
        out_features: int,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        name: str | None = None,
    ) -> None:
        super().__init__(dtype=get_default_dtype())
        self.weight = self.create_parameter([out_features, in1_features, in2_features], weight_attr)
        self.bias = self.create_parameter([1, out_features], bias_attr, is_bias=True)
        self._name = name

    def forward(self, x1: Tensor, x2: Tensor) -> Tensor:
        return F.bilinear(x1, x2, self.weight, self.bias)

    def extra_repr(self) -> str:
        outputs, first, second = self.weight.shape
        return describe(
            in1_features=first,
            in2_features=second,
            out_features=outputs,
            dtype=self._dtype,
            name=self._name,
        )


class Embedding(Layer):
    """Looks up rows of `weight`. The row at `padding_idx` reads as zeros and is not trained."""

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        *,
        scale_grad_by_freq: bool = False,
        sparse: bool = False,
        _weight: Tensor | None = None,
        _freeze: bool = False,
        device: Any = None,
        dtype: Any = None,
        weight_attr: ParamAttrLike = None,
        name: str | None = None,
    ) -> None:
        super().__init__(dtype=dtype or get_default_dtype())
        shape = [num_embeddings, embedding_dim]
        if min(shape) <= 0:
            raise ValueError(f"Embedding: both sizes must be positive, but got {shape}")
        if padding_idx is not None and not -num_embeddings <= padding_idx < num_embeddings:
            raise ValueError(
                f"Embedding: padding_idx must be in [{-num_embeddings}, {num_embeddings}), "
                f"but got {padding_idx}"
            )
        self._num_embeddings = num_embeddings
        self._embedding_dim = embedding_dim
        self._padding_idx = padding_idx
        self._max_norm = max_norm
        self._norm_type = norm_type
        self._scale_grad_by_freq = scale_grad_by_freq
        self._sparse = sparse
        self._weight_attr = weight_attr
        self._name = name
        if _weight is None:
            self.weight = self.create_parameter(shape, weight_attr, dtype, device=device)
        elif _weight.shape == shape:
            self.weight = (
                _weight if isinstance(_weight, EagerParamBase) else EagerParamBase(_weight)
            )
        else:
            raise AssertionError(
                f"Embedding: _weight must be {shape}, but got {list(_weight.shape)}"
            )
        if _freeze:
            self.weight.stop_gradient = True
        if padding_idx is not None:
            with _mode.dynamic_mode():
                self.weight.detach()[padding_idx] = 0

    @property
    def padding_idx(self) -> int | None:
        return self._padding_idx

    def forward(self, x: Tensor) -> Tensor:
        return F.embedding(
            x,
            self.weight,
            self._padding_idx,
            self._max_norm,
            self._norm_type,
            self._sparse,
            self._scale_grad_by_freq,
        )

    def extra_repr(self) -> str:
        padding = {} if self._padding_idx is None else {"padding_idx": self._padding_idx}
        return describe(
            self._num_embeddings,
            self._embedding_dim,
            **padding,
            sparse=self._sparse,
            scale_grad_by_freq=self._scale_grad_by_freq,
            name=self._name,
        )


class Flatten(Layer):
    """Merges the axes from `start_axis` to `stop_axis`, both included."""

    def __init__(self, start_axis: int = 1, stop_axis: int = -1) -> None:
        super().__init__()
        self.start_axis = start_axis
        self.stop_axis = stop_axis

    def forward(self, input: Tensor) -> Tensor:
        return _C.flatten(input, self.start_axis, self.stop_axis)


class Unflatten(Layer):
    """Splits `axis` into axes of `shape`, one size of which may be -1."""

    @aliases(dim="axis", unflattened_size="shape")
    def __init__(self, axis: int, shape: Sequence[int] | Tensor, name: str | None = None) -> None:
        super().__init__()
        self.axis = axis
        self.shape = shape
        self.name = name

    def forward(self, input: Tensor) -> Tensor:
        return unflatten(input, self.axis, self.shape)

    def extra_repr(self) -> str:
        return describe(axis=self.axis, shape=self.shape, name=self.name)


class CosineSimilarity(Layer):
    """`functional.cosine_similarity` as a layer."""

    @aliases(dim="axis")
    def __init__(self, axis: int = 1, eps: float = 1e-8) -> None:
        super().__init__()
        self._axis = axis
        self._eps = eps

    def forward(self, x1: Tensor, x2: Tensor) -> Tensor:
        return F.cosine_similarity(x1, x2, self._axis, self._eps)

    def extra_repr(self) -> str:
        return describe(axis=self._axis, eps=self._eps)
