"""Linear maps, embeddings, dropout, reshaping and padding."""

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
from paddle.nn.functional._window import Sizes
from paddle.nn.layer._options import describe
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


class Dropout(Layer):
    """In training, zeroes elements with probability `p`, or whole slices along `axis`."""

    def __init__(
        self,
        p: float = 0.5,
        inplace: bool = False,
        axis: Sizes | None = None,
        mode: str = "upscale_in_train",
        name: str | None = None,
    ) -> None:
        super().__init__()
        self.p = p
        self.inplace = inplace
        self.axis = axis
        self.mode = mode
        self.name = name

    def forward(self, input: Tensor) -> Tensor:
        return F.dropout(input, self.p, self.axis, self.training, self.inplace, self.mode)

    def extra_repr(self) -> str:
        return describe(
            p=self.p, axis=self.axis, mode=self.mode, inplace=self.inplace, name=self.name
        )


class _ChannelDropout(Layer):
    """In training, zeroes whole channels with probability `p`."""

    def __init__(self, p: float, data_format: str, name: str | None) -> None:
        super().__init__()
        self.p = p
        self.data_format = data_format
        self.name = name

    def extra_repr(self) -> str:
        return describe(p=self.p, data_format=self.data_format, name=self.name)


class Dropout2D(_ChannelDropout):
    """`functional.dropout2d` as a layer."""

    def __init__(self, p: float = 0.5, data_format: str = "NCHW", name: str | None = None) -> None:
        super().__init__(p, data_format, name)

    def forward(self, input: Tensor) -> Tensor:
        return F.dropout2d(input, self.p, self.training, self.data_format)


class Dropout3D(_ChannelDropout):
    """`functional.dropout3d` as a layer."""

    def __init__(self, p: float = 0.5, data_format: str = "NCDHW", name: str | None = None) -> None:
        super().__init__(p, data_format, name)

    def forward(self, input: Tensor) -> Tensor:
        return F.dropout3d(input, self.p, self.training, self.data_format)


class AlphaDropout(Layer):
    """Dropout that keeps the mean and variance of what SELU gives."""

    def __init__(self, p: float = 0.5, name: str | None = None) -> None:
        super().__init__()
        self.p = p
        self.name = name

    def forward(self, input: Tensor) -> Tensor:
        return F.alpha_dropout(input, self.p, self.training)

    def extra_repr(self) -> str:
        return describe(p=self.p, name=self.name)


class FeatureAlphaDropout(AlphaDropout):
    """Alpha dropout of whole channels."""

    def forward(self, input: Tensor) -> Tensor:
        return F.feature_alpha_dropout(input, self.p, self.training)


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


class _PadnD(Layer):
    """`padding` is one count, or the counts before and after each axis from the last backwards."""

    _n_dim: int

    def __init__(
        self, padding: Sizes | Tensor, mode: str, value: float, data_format: str, name: str | None
    ) -> None:
        super().__init__()
        self.padding = [padding] * (2 * self._n_dim) if isinstance(padding, int) else padding
        self.value = value
        self._mode = mode
        self._data_format = data_format
        self._name = name

    def forward(self, x: Tensor) -> Tensor:
        if x.ndim != self._n_dim + 1 or len(self.padding) != 2 * self._n_dim:
            return F.pad(x, self.padding, self._mode, self.value, self._data_format)
        return self.forward(x[None])[0]

    def extra_repr(self) -> str:
        return describe(
            padding=self.padding,
            mode=self._mode,
            value=self.value,
            data_format=self._data_format,
            name=self._name,
        )


class Pad1D(_PadnD):
    """Pads sequences, in one of the modes of `functional.pad`."""

    _n_dim = 1

    def __init__(
        self,
        padding: Sizes | Tensor,
        mode: str = "constant",
        value: float = 0.0,
        data_format: str = "NCL",
        name: str | None = None,
    ) -> None:
        super().__init__(padding, mode, value, data_format, name)


class ZeroPad1D(Pad1D):
    """Pads sequences with zeros."""

    def __init__(
        self, padding: Sizes | Tensor, data_format: str = "NCL", name: str | None = None
    ) -> None:
        super().__init__(padding, "constant", 0.0, data_format, name)


class ConstantPad1D(Pad1D):
    """Pads sequences with `value`."""

    def __init__(
        self,
        padding: Sizes | Tensor,
        value: float,
        data_format: str = "NCL",
        name: str | None = None,
    ) -> None:
        super().__init__(padding, "constant", value, data_format, name)


class ReflectionPad1D(Pad1D):
    """Pads sequences with their mirror image, without repeating the edge."""

    def __init__(
        self, padding: Sizes | Tensor, data_format: str = "NCL", name: str | None = None
    ) -> None:
        super().__init__(padding, "reflect", 0.0, data_format, name)


class ReplicationPad1D(Pad1D):
    """Pads sequences by repeating the edge."""

    def __init__(
        self, padding: Sizes | Tensor, data_format: str = "NCL", name: str | None = None
    ) -> None:
        super().__init__(padding, "replicate", 0.0, data_format, name)


class CircularPad1D(Pad1D):
    """Pads sequences with the values from the opposite side."""

    def __init__(
        self, padding: Sizes | Tensor, data_format: str = "NCL", name: str | None = None
    ) -> None:
        super().__init__(padding, "circular", 0.0, data_format, name)


class Pad2D(_PadnD):
    """Pads images, in one of the modes of `functional.pad`."""

    _n_dim = 2

    def __init__(
        self,
        padding: Sizes | Tensor,
        mode: str = "constant",
        value: float = 0.0,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(padding, mode, value, data_format, name)


class ZeroPad2D(Pad2D):
    """Pads images with zeros."""

    def __init__(
        self, padding: Sizes | Tensor, data_format: str = "NCHW", name: str | None = None
    ) -> None:
        super().__init__(padding, "constant", 0.0, data_format, name)


class ConstantPad2D(Pad2D):
    """Pads images with `value`."""

    def __init__(
        self,
        padding: Sizes | Tensor,
        value: float,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(padding, "constant", value, data_format, name)


class ReflectionPad2D(Pad2D):
    """Pads images with their mirror image, without repeating the edge."""

    def __init__(
        self, padding: Sizes | Tensor, data_format: str = "NCHW", name: str | None = None
    ) -> None:
        super().__init__(padding, "reflect", 0.0, data_format, name)


class ReplicationPad2D(Pad2D):
    """Pads images by repeating the edge."""

    def __init__(
        self, padding: Sizes | Tensor, data_format: str = "NCHW", name: str | None = None
    ) -> None:
        super().__init__(padding, "replicate", 0.0, data_format, name)


class CircularPad2D(Pad2D):
    """Pads images with the values from the opposite side."""

    def __init__(
        self, padding: Sizes | Tensor, data_format: str = "NCHW", name: str | None = None
    ) -> None:
        super().__init__(padding, "circular", 0.0, data_format, name)


class Pad3D(_PadnD):
    """Pads volumes, in one of the modes of `functional.pad`."""

    _n_dim = 3

    def __init__(
        self,
        padding: Sizes | Tensor,
        mode: str = "constant",
        value: float = 0.0,
        data_format: str = "NCDHW",
        name: str | None = None,
    ) -> None:
        super().__init__(padding, mode, value, data_format, name)


class ZeroPad3D(Pad3D):
    """Pads volumes with zeros."""

    def __init__(
        self, padding: Sizes | Tensor, data_format: str = "NCDHW", name: str | None = None
    ) -> None:
        super().__init__(padding, "constant", 0.0, data_format, name)


class ConstantPad3D(Pad3D):
    """Pads volumes with `value`."""

    def __init__(
        self,
        padding: Sizes | Tensor,
        value: float,
        data_format: str = "NCDHW",
        name: str | None = None,
    ) -> None:
        super().__init__(padding, "constant", value, data_format, name)


class ReflectionPad3D(Pad3D):
    """Pads volumes with their mirror image, without repeating the edge."""

    def __init__(
        self, padding: Sizes | Tensor, data_format: str = "NCDHW", name: str | None = None
    ) -> None:
        super().__init__(padding, "reflect", 0.0, data_format, name)


class ReplicationPad3D(Pad3D):
    """Pads volumes by repeating the edge."""

    def __init__(
        self, padding: Sizes | Tensor, data_format: str = "NCDHW", name: str | None = None
    ) -> None:
        super().__init__(padding, "replicate", 0.0, data_format, name)


class CircularPad3D(Pad3D):
    """Pads volumes with the values from the opposite side."""

    def __init__(
        self, padding: Sizes | Tensor, data_format: str = "NCDHW", name: str | None = None
    ) -> None:
        super().__init__(padding, "circular", 0.0, data_format, name)
