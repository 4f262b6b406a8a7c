"""The base class of fluid's layers."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from paddle import nn
from paddle.fluid._modes import adopt, is_decided, mode_for, op, state
from paddle.framework.param_attr import ParamAttrLike


class Layer(nn.Layer):
    """`paddle.nn.Layer`. Outside a guard it builds a static program, as in Paddle 1.

    While `forward` runs, `fluid.layers.dropout` follows this layer's `train` and `eval`.
    """

    _is_built = False

    def __call__(self, *inputs: Any, **kwargs: Any) -> Any:
        if not is_decided():
            with mode_for((inputs, kwargs)):
                return adopt(self(*inputs, **kwargs))
        if not self._is_built:
            self._build_once(*inputs, **kwargs)
            self._is_built = True
        was_training, state.training = state.training, self.training
        try:
            result = nn.Layer.__call__(self, *inputs, **kwargs)
        finally:
            state.training = was_training
        return result if state.parameters is None else adopt(result)

    def _build_once(self, *inputs: Any, **kwargs: Any) -> None:
        """Runs before the first `forward`: the place for parameters that depend on the inputs."""

    @op
    def create_parameter(
        self,
        shape: Iterable[int],
        attr: ParamAttrLike = None,
        dtype: Any = "float32",
        is_bias: bool = False,
        default_initializer: Callable[..., Any] | None = None,
        device: Any = None,
    ) -> Any:
        """A parameter named after this layer, or None if `attr` is False."""
        arguments = shape, attr, dtype, is_bias, default_initializer, device
        return nn.Layer.create_parameter(self, *arguments)

    def sublayers(  # type: ignore[override]
        self, include_sublayers: bool = True, *, include_self: bool = False
    ) -> list[nn.Layer]:
        """All descendants, or only the children."""
        return super().sublayers(include_self) if include_sublayers else list(self.children())
