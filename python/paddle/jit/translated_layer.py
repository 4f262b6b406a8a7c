"""The layer that `jit.load` returns."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from paddle import _C
from paddle._C import Tensor
from paddle._errors import invalid_argument, wrong_type
from paddle.autograd import no_grad
from paddle.framework.dtype import dtype_name
from paddle.framework.parameter import EagerParamBase
from paddle.jit._nested import rebuild
from paddle.jit._program_file import Model
from paddle.jit.input_spec import InputSpec
from paddle.nn.layer.layers import Layer
from paddle.utils import unique_name


class SavedFunction:
    """A model's program, called on tensors."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._function = _C.Function(model.program)

    def __call__(self, arguments: Sequence[Tensor]) -> list[Tensor]:
        """Takes the inputs and then the weights, makes the model's writes and gives its outputs."""
        outputs = self._function(arguments)
        if written := self.model.written:
            outputs = [_C.clone(x) for x in outputs]  # One may be the old value of what is written.
            with no_grad():
                for position, value in zip(written, outputs[-len(written) :], strict=True):
                    _C.assign_(arguments[position].detach(), value)
            del outputs[-len(written) :]
        return outputs

    def __deepcopy__(self, memo: dict[int, Any]) -> SavedFunction:
        return self

    def __reduce__(self) -> Any:
        return SavedFunction, (self.model,)


def _as_tensor(op: str, value: Any) -> Tensor:
    if isinstance(value, np.ndarray):
        return _C.from_numpy(value)
    if not isinstance(value, Tensor):
        raise wrong_type(op, "each input", "a Tensor or an ndarray", value)
    return value


def _explain(op: str, specs: list[InputSpec], inputs: list[Tensor]) -> None:
    """Raises, naming the input, if one is not what was saved."""
    for spec, x in zip(specs, inputs, strict=True):
        fits = x.ndim == len(spec.shape) and all(
            saved == -1 or not isinstance(size, int) or size == saved
            for saved, size in zip(spec.shape, x.shape, strict=True)
        )
        if not fits or x.dtype is not spec.dtype:
            raise invalid_argument(
                op,
                f"{spec.name!r} was saved as {dtype_name(spec.dtype)} {list(spec.shape)}, "
                f"but got {dtype_name(x.dtype)} {list(x.shape)}",
            )


class TranslatedLayer(Layer):
    """A saved program with its weights, which can be trained like those of any layer.

    The program was captured in eval mode, so `train()` does not bring back dropout, and batch
    norm keeps its statistics.
    """

    def __init__(
        self, models: Mapping[str, Model], values: Mapping[str, Tensor], keep_structure: bool
    ) -> None:
        super().__init__()
        self._keep_structure = keep_structure
        self._functions = {method: SavedFunction(model) for method, model in models.items()}
        weights = {weight.name: weight for model in models.values() for weight in model.weights}
        # The attribute that holds each weight.
        self._keys: dict[str, str] = {}
        for name in sorted(weights):
            label = unique_name.generate(name)
            if weights[name].is_parameter:
                key = f"param_{len(self._parameters)}"
                trainable = weights[name].trainable
                self.add_parameter(key, EagerParamBase(values[name], trainable, name=label))
            else:
                key = f"buffer_{len(self._buffers)}"
                values[name].name = label
                self.register_buffer(key, values[name])
            self._keys[name] = key
        self.eval()

    def __getattr__(self, name: str) -> Any:
        if name in vars(self).get("_functions", ()):
            return functools.partial(self._call, name)
        return super().__getattr__(name)

    def forward(self, *inputs: Any) -> Any:
        return self._call("forward", *inputs)

    def _weights(self, model: Model) -> list[Tensor]:
        keys = self._keys
        return [getattr(self, keys[weight.name]) for weight in model.weights]

    def _call(self, method: str, *inputs: Any) -> Any:
        function = self._functions[method]
        model = function.model
        op = f"TranslatedLayer.{method}"
        if len(inputs) != len(model.input_names):
            raise invalid_argument(op, f"takes {model.input_names}, but got {len(inputs)} inputs")
        tensors = [_as_tensor(op, value) for value in inputs]
        try:
            outputs = function(tensors + self._weights(model))
        except (ValueError, RuntimeError):
            _explain(op, model.input_spec(), tensors)
            raise
        if self._keep_structure and model.output_structure is not None:
            return rebuild(model.output_structure, outputs)
        return outputs[0] if len(outputs) == 1 else outputs

    def program(self, method_name: str = "forward") -> _C.Program:
        """The saved program of a method, which prints readably."""
        if method_name not in self._functions:
            raise ValueError(f"program: the methods are {list(self._functions)}: {method_name!r}")
        return self._functions[method_name].model.program.simplified()

    def _input_spec(self, method_name: str = "forward") -> list[InputSpec]:
        return self._functions[method_name].model.input_spec()
