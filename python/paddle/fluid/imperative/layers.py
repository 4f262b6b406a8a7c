"""The base classes of layers, and of functions written in NumPy."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from paddle import _C
from paddle._C import Tensor
from paddle._errors import invalid_argument, wrong_type
from paddle._lists import as_list
from paddle.fluid._modes import adopt
from paddle.fluid.dygraph import layers as _dygraph
from paddle.framework.param_attr import ParamAttrLike


class Layer(_dygraph.Layer):
    """Is named `<name_scope>/<class>_<n>`. Pass `full_name()` down to nest the names."""

    def __init__(self, name_scope: str, dtype: Any = "float32") -> None:
        if not isinstance(name_scope, str):
            raise wrong_type(type(self).__name__, "name_scope", "a string", name_scope)
        super().__init__(f"{name_scope}/{type(self).__name__}", dtype)

    def create_parameter(  # type: ignore[override]
        self,
        attr: ParamAttrLike,
        shape: Iterable[int],
        dtype: Any,
        is_bias: bool = False,
        default_initializer: Callable[..., Any] | None = None,
    ) -> Any:
        """A parameter named after this layer, or None if `attr` is False."""
        return super().create_parameter(shape, attr, dtype, is_bias, default_initializer)

    def parameters(self, include_sublayers: bool = True) -> list[Any]:
        """Own parameters, then each sublayer's. A shared one is listed each time."""
        return [p for _, p in self.named_parameters("", include_sublayers, remove_duplicate=False)]

    def state_dict(  # type: ignore[override]
        self, destination: dict[str, Tensor] | None = None, include_sublayers: bool = True
    ) -> dict[str, Tensor]:
        """The parameters by their own names."""
        state = {} if destination is None else destination
        state.update((param.name, param) for param in self.parameters(include_sublayers))
        return state

    def load_dict(self, stat_dict: Mapping[str, Any]) -> None:  # type: ignore[override]
        """Copies in what `state_dict` gave."""
        self.set_state_dict(stat_dict, use_structured_name=False)


def _as_tensors(values: Any, beside: Tensor) -> list[Tensor]:
    return [_C.from_numpy(np.atleast_1d(array), beside) for array in as_list(values)]


class PyLayer:
    """A function whose static `forward` and `backward` take a tuple of arrays, and give arrays.

    `backward` gets the inputs, then the outputs, then their gradients.
    """

    @staticmethod
    def forward(inputs: tuple[np.ndarray, ...]) -> Any:
        raise NotImplementedError("a PyLayer must define forward")

    @staticmethod
    def backward(inputs: tuple[np.ndarray, ...]) -> Any:
        raise NotImplementedError("a PyLayer must define backward")

    def __call__(self, *inputs: Tensor) -> list[Tensor]:
        outputs = _as_tensors(self.forward(tuple(x.numpy() for x in inputs)), inputs[0])

        def backward(grads: list[Any], saved: list[Any]) -> list[Tensor]:
            known = [x.numpy() for x in saved]
            seeds = [
                np.zeros_like(output) if grad is None else grad.numpy()
                for output, grad in zip(known[len(inputs) :], grads, strict=True)
            ]
            results = _as_tensors(self.backward((*known, *seeds)), saved[0])
            if len(results) != len(inputs):
                raise invalid_argument(
                    type(self).__name__, f"gave {len(results)} gradients for {len(inputs)} inputs"
                )
            return [_C.cast(grad, x.dtype) for grad, x in zip(results, saved, strict=False)]

        saved = [x.detach() for x in (*inputs, *outputs)]
        return adopt(_C.record_function(type(self).__name__, inputs, outputs, saved, backward))
