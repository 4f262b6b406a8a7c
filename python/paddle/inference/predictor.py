"""A loaded model with named inputs and outputs, whose values belong to the calling thread."""

from __future__ import annotations

import contextlib
import copy
import enum
import math
import threading
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

import paddle
from paddle import _C
from paddle._errors import invalid_argument, out_of_range, wrong_type
from paddle.framework import _mode
from paddle.framework.dtype import dtype_name, numpy_dtype, to_dtype
from paddle.inference.config import Config
from paddle.jit._program_file import Model, upstream_graph
from paddle.jit.translated_layer import SavedFunction, _explain

_Result = TypeVar("_Result")
_Function = Callable[[list[paddle.Tensor]], list[paddle.Tensor]]
# Each is the position of an input, and one of its axes.
Axes = tuple[tuple[int, int], ...]


class DataType(enum.IntEnum):
    FLOAT32 = 0
    INT64 = 1
    INT32 = 2
    UINT8 = 3
    INT8 = 4
    FLOAT16 = 5
    BOOL = 6
    FLOAT64 = 7
    BFLOAT16 = 8


def get_num_bytes_of_data_type(dtype: DataType) -> int:
    return np.dtype(numpy_dtype(to_dtype(DataType(dtype).name.lower()))).itemsize


class _Slots(threading.local):
    """What one thread has fed or computed. A slot holds a tensor, the shape that was announced for
    it, or None."""

    def __init__(self, count: int) -> None:
        self.values: list[Any] = [None] * count


class Tensor:
    """A handle on one input or output. Each thread sees its own value through it."""

    def __init__(
        self, name: str, saved: tuple[Sequence[Any], Any], slots: _Slots, index: int, device: str
    ) -> None:
        self._name, self._slots, self._index, self._device = name, slots, index, device
        self._saved_shape = [size if isinstance(size, int) else -1 for size in saved[0]]
        self._dtype = saved[1]

    def copy_from_cpu(self, data: np.ndarray) -> None:
        """Takes a copy of an array, with its shape."""
        if not isinstance(data, np.ndarray):
            raise wrong_type("copy_from_cpu", "data", "an ndarray", data)
        self._slots.values[self._index] = _eagerly(_C.from_numpy, data, self._device)

    def share_external_data(self, data: paddle.Tensor) -> None:
        """Uses a tensor's memory, with no copy if it is on the predictor's device."""
        self._slots.values[self._index] = _eagerly(
            _shared, "share_external_data", data, self._device
        )

    def copy_to_cpu(self) -> np.ndarray:
        """A new array, which no later run changes."""
        if not isinstance(value := self._slots.values[self._index], paddle.Tensor):
            raise RuntimeError(f"copy_to_cpu: this thread has not fed or computed {self._name!r}")
        return _eagerly(value.numpy)

    def reshape(self, shape: Sequence[int]) -> None:
        """Announces the shape of the next value. One that is there and fits takes it at once."""
        values, shape = self._slots.values, list(shape)
        value = values[self._index]
        if isinstance(value, paddle.Tensor) and value.shape == shape:
            return
        if min(shape, default=0) < 0:
            raise invalid_argument("reshape", f"a handle's sizes must be known, but got {shape}")
        fits = isinstance(value, paddle.Tensor) and value.size == math.prod(shape)
        values[self._index] = _eagerly(_C.reshape, value, shape) if fits else shape

    def shape(self) -> list[int]:
        """That of the value, or the one announced for it; until then, the saved shape."""
        value = self._slots.values[self._index]
        return list(self._saved_shape if value is None else getattr(value, "shape", value))

    def type(self) -> DataType:
        return DataType[dtype_name(self._dtype).upper()]

    def lod(self) -> list[list[int]]:
        return []


def _eagerly(function: Callable[..., _Result], *arguments: Any) -> _Result:
    """Programs often serve with static mode left on."""
    if _C.current_capture() is None:
        return function(*arguments)
    with _mode.running():
        return function(*arguments)


def _shared(op: str, x: Any, device: str) -> paddle.Tensor:
    if not isinstance(x, paddle.Tensor):
        raise wrong_type(op, "an input", "a Tensor", x)
    return _C.transfer(x.detach(), device)


class Predictor:
    """Runs a saved model. Threads may share one, and run it at the same time."""

    def __init__(self, config: Config) -> None:
        if not isinstance(config, Config):
            raise wrong_type("create_predictor", "config", "a Config", config)
        self._device = config._device
        is_limited = config.cpu_math_library_num_threads() < _C.cpu_info()["threads"]
        self._threads = config._threads if is_limited else None
        _eagerly(self._load, config)
        self._start()

    def _load(self, config: Config) -> None:
        model, values = config._load("create_predictor")
        self._weights = [_C.transfer(values[w.name], self._device) for w in model.weights]
        self._model, self._function = model, self._function_for(model)
        self._upstream_program = config._upstream_program("create_predictor")
        self._loosened: dict[Axes, _Function] = {}
        program = model.program
        types = program.types
        self._input_types = [types[value] for value in program.inputs[: len(model.input_names)]]
        self._output_types = [types[value] for value in program.outputs]

    def _function_for(self, model: Model) -> _Function:
        if model.written:
            return SavedFunction(model)
        return _C.Function.frozen(model.program, self._weights)

    def _start(self) -> None:
        model = self._model
        self._inputs, self._outputs = (
            _Slots(len(model.input_names)),
            _Slots(len(model.output_names)),
        )
        self._turn = threading.Lock()

    def get_input_names(self) -> list[str]:
        return list(self._model.input_names)

    def get_output_names(self) -> list[str]:
        return list(self._model.output_names)

    def _handle(
        self, op: str, name: str, names: list[str], types: list[Any], slots: _Slots
    ) -> Tensor:
        if name not in names:
            raise invalid_argument(op, f"the names are {names}, but got {name!r}")
        index = names.index(name)
        return Tensor(name, types[index], slots, index, self._device)

    def get_input_handle(self, name: str) -> Tensor:
        names, types = self._model.input_names, self._input_types
        return self._handle("get_input_handle", name, names, types, self._inputs)

    def get_output_handle(self, name: str) -> Tensor:
        names, types = self._model.output_names, self._output_types
        return self._handle("get_output_handle", name, names, types, self._outputs)

    def run(self, inputs: Sequence[paddle.Tensor] | None = None) -> Any:
        """Runs on what this thread gave the handles; or on `inputs`, returning the outputs."""
        # A failed run must not leave the last one's results to be read as its own.
        self._outputs.values = [None] * len(self._model.output_names)
        self._outputs.values = outputs = _eagerly(self._run, inputs)
        return True if inputs is None else list(outputs)

    def _run(self, inputs: Sequence[paddle.Tensor] | None) -> list[paddle.Tensor]:
        op, names = "Predictor.run", self._model.input_names
        if inputs is not None:
            if not isinstance(inputs, (list, tuple)):
                raise wrong_type(op, "inputs", "a list of tensors", inputs)
            if len(inputs) != len(names):
                raise invalid_argument(op, f"takes {names}, but got {len(inputs)} inputs")
            self._inputs.values = [_shared(op, x, self._device) for x in inputs]
        fed = self._inputs.values
        for name, x in zip(names, fed, strict=True):
            if not isinstance(x, paddle.Tensor):
                raise invalid_argument(op, f"this thread has given no value for {name!r}")
        threads = self._threads and _C.set_thread_count(self._threads)
        try:
            return self._call(self._function, fed)
        except (ValueError, RuntimeError):
            if self._upstream_program and (axes := self._misfits(fed)):
                with contextlib.suppress(ValueError, RuntimeError):
                    return self._call(self._with_dynamic(axes, self._upstream_program), fed)
            _explain(op, self._model.input_spec(), fed)
            raise
        finally:
            if threads:
                _C.set_thread_count(threads)

    def _call(self, function: _Function, fed: list[paddle.Tensor]) -> list[paddle.Tensor]:
        if not (written := self._model.written):
            return function(fed)
        with self._turn:  # A model that updates its own state takes its callers in turn.
            copies = [_C.clone(x) if i in written else x for i, x in enumerate(fed)]
            return function(copies + self._weights)

    def _misfits(self, fed: list[paddle.Tensor]) -> Axes:
        """Where an input does not have a size that was saved as fixed."""
        return tuple(
            (position, axis)
            for position, (x, (shape, _)) in enumerate(zip(fed, self._input_types, strict=True))
            for axis, (size, saved) in enumerate(zip(x.shape, shape, strict=False))
            if isinstance(saved, int) and size != saved
        )

    def _with_dynamic(self, axes: Axes, program: bytes) -> _Function:
        """PaddlePaddle's predictor never checks the saved sizes, and programs rely on that."""
        from paddle.jit.upstream.translate import translate

        if axes not in self._loosened:
            graph = upstream_graph(program)
            for position, axis in axes:
                graph.inputs[position].shape[axis] = -1
            self._loosened[axes] = self._function_for(translate(graph))
        return self._loosened[axes]

    def clone(self, stream: Any = None) -> Predictor:
        """Shares the weights. It has its own inputs, outputs and copy of any state."""
        twin, written = copy.copy(self), self._model.written
        with self._turn:
            weights = enumerate(self._weights, len(self._model.input_names))
            twin._weights = [_eagerly(_C.clone, x) if i in written else x for i, x in weights]
        twin._start()
        return twin

    def try_shrink_memory(self) -> None:
        """Returns the allocator's cached memory to the system."""
        (_C.gpu_empty_cache if self._device == "gpu" else _C.empty_cache)()

    def clear_intermediate_tensor(self) -> None:
        """There is nothing to clear: a run frees its intermediate values as it ends."""


def create_predictor(config: Config) -> Predictor:
    """Loads the model that `config` names."""
    return Predictor(config)


class PredictorPool:
    """`size` predictors that share one copy of the weights."""

    def __init__(self, config: Config, size: int = 1) -> None:
        if size < 1:
            raise invalid_argument("PredictorPool", f"size must be at least 1, but got {size}")
        first = Predictor(config)
        self._predictors = [first, *(first.clone() for _ in range(size - 1))]

    def retrieve(self, idx: int) -> Predictor:
        if not 0 <= idx < (size := len(self._predictors)):
            raise out_of_range("PredictorPool", f"idx must be in [0, {size}), but got {idx}")
        return self._predictors[idx]
