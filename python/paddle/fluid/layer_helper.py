"""`LayerHelper`, with which custom layers named and created their parameters."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle.fluid._activations import activate
from paddle.fluid._modes import op
from paddle.framework.param_attr import ParamAttr, ParamAttrLike
from paddle.framework.parameter import make_parameter
from paddle.utils import unique_name


class LayerHelper:
    """Is named `kwargs["name"]`, or else `layer_type` with a number."""

    def __init__(self, layer_type: str, **kwargs: Any) -> None:
        self.layer_type, self.kwargs = layer_type, kwargs
        self.name = kwargs.get("name") or unique_name.generate(layer_type)

    @property
    def param_attr(self) -> Any:
        return ParamAttr._to_attr(self.kwargs.get("param_attr"))

    @property
    def bias_attr(self) -> Any:
        return ParamAttr._to_attr(self.kwargs.get("bias_attr"))

    @op
    def create_parameter(
        self,
        attr: ParamAttrLike,
        shape: Sequence[int],
        dtype: Any = None,
        is_bias: bool = False,
        default_initializer: Callable[..., Any] | None = None,
    ) -> Any:
        """A parameter called `<name>.w_<n>` or `<name>.b_<n>`, or None if `attr` is False."""
        return make_parameter(self.name, shape, dtype, attr, is_bias, default_initializer)

    @op
    def append_bias_op(
        self, input_var: Tensor, dim_start: int = 1, dim_end: int | None = None
    ) -> Tensor:
        """Adds a new bias that spans the axes from `dim_start` to before `dim_end`."""
        shape = list(input_var.shape)[dim_start:dim_end]
        bias = self.create_parameter(self.bias_attr, shape, input_var.dtype, is_bias=True)
        later = [1] * (input_var.ndim - dim_start - len(shape))
        return input_var if bias is None else input_var + _C.reshape(bias, shape + later)

    @op
    def append_activation(self, input_var: Tensor) -> Tensor:
        return activate(input_var, self.kwargs.get("act"))

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(
            f"LayerHelper has no attribute {name!r}: it only makes parameters; in place of "
            "appending operators, call the functions of fluid.layers or of paddle"
        )
