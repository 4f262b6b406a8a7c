"""A loaded model with named inputs and outputs, whose values belong to the calling thread."""

from __future__ import annotations

import contextlib
import copy
import enum
import math
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

import paddle
from paddle import _C
from paddle._errors import invalid_argument, out_of_range, wrong_type
from paddle.framework import _mode
from paddle.framework.dtype import dtype_name, numpy_dtype, to_dtype
from paddle.inference.config import Config
from paddle.jit.translated_layer import SavedFunction, _explain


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


class _Values(threading.local):
    def __init__(self) -> None:
        self.by_name: dict[str, paddle.Tensor] = {}


class Tensor:
    """A handle on one input or output. Each thread sees its own value through it."""

    def __init__(
        self, name: str, saved: tuple[Sequence[Any], Any], values: _Values, device: str
    ) -> None:
        self._name, self._values, self._device = name, values, device
        self._saved_shape = [size if isinstance(size, int) else -1 for size in saved[0]]
        self._dtype = saved[1]

    def copy_from_cpu(self, data: np.ndarray) -> None:
        if not isinstance(data, np.ndarray):
            raise wrong_type("copy_from_cpu", "data", "an ndarray", data)
        with _eagerly():
            self._values.by_name[self._name] = _C.from_numpy(data, self._device)

    def share_external_data(self, data: paddle.Tensor) -> None:
        """Uses a tensor's memory, with no copy if it is on the predictor's device."""
        if not isinstance(data, paddle.Tensor):
            raise wrong_type("share_external_data", "data", "a Tensor", data)
        with _eagerly():
            self._values.by_name[self._name] = _C.transfer(data.detach(), self._device)

    def copy_to_cpu(self) -> np.ndarray:
        if (value := self._values.by_name.get(self._name)) is None:
            raise RuntimeError(f"copy_to_cpu: this thread has not fed or computed {self._name!r}")
        with _eagerly():
            return value.numpy()

    def reshape(self, shape: Sequence[int]) -> None:
        """Announces the shape of the next value. One that is there and fits takes it at once."""
        value = self._values.by_name.pop(self._name, None)
        if value is not None and value.size == math.prod(shape):
            with _eagerly():
                self._values.by_name[self._name] = _C.reshape(value, shape)

    def shape(self) -> list[int]:
        """That of the value; until there is one, the saved shape."""
        value = self._values.by_name.get(self._name)
        return list(self._saved_shape if value is None else value.shape)

    def type(self) -> DataType:
        return DataType[dtype_name(self._dtype).upper()]

    def lod(self) -> list[list[int]]:
        return []


def _eagerly() -> contextlib.AbstractContextManager[None]:
    """Programs often serve with static mode left on."""
    return contextlib.nullcontext() if _C.current_capture() is None else _mode.running()


class Predictor:
    """Runs a saved model. Threads may share one, and run it at the same time."""

    def __init__(self, config: Config) -> None:
        if not isinstance(config, Config):
            raise wrong_type("create_predictor", "config", "a Config", config)
        self._device = config._device
        with _eagerly():
            model, values = config._load("create_predictor")
            self._weights = [_C.transfer(values[w.name], self._device) for w in model.weights]
        self._model, self._function = model, SavedFunction(model)
        self._types = model.program.types
        self._start()

    def _start(self) -> None:
        self._inputs, self._outputs = _Values(), _Values()
        # A model that updates its own state takes its callers in turn.
        self._turn: Any = threading.Lock() if self._model.written else contextlib.nullcontext()

    def get_input_names(self) -> list[str]:
        return list(self._model.input_names)

    def get_output_names(self) -> list[str]:
        return list(self._model.output_names)

    def _handle(
        self, op: str, name: str, names: Sequence[str], ids: Sequence[int], values: _Values
    ) -> Tensor:
        if name not in names:
            raise invalid_argument(op, f"the names are {list(names)}, but got {name!r}")
        return Tensor(name, self._types[ids[names.index(name)]], values, self._device)

    def get_input_handle(self, name: str) -> Tensor:
        model = self._model
        ids = model.program.inputs
        return self._handle("get_input_handle", name, model.input_names, ids, self._inputs)

    def get_output_handle(self, name: str) -> Tensor:
        model = self._model
        ids = model.program.outputs
        return self._handle("get_output_handle", name, model.output_names, ids, self._outputs)

    def run(self, inputs: Sequence[paddle.Tensor] | None = None) -> Any:
        """Runs on what this thread gave the handles; or on `inputs`, returning the outputs."""
        op, names = "Predictor.run", self._model.input_names
        # A failed run must not leave the last one's results to be read as its own.
        self._outputs.by_name = {}
        if inputs is not None:
            if len(inputs) != len(names):
                raise invalid_argument(op, f"takes {names}, but got {len(inputs)} inputs")
            for name, x in zip(names, inputs, strict=True):
                self.get_input_handle(name).share_external_data(x)
        fed = self._inputs.by_name
        if missing := [name for name in names if name not in fed]:
            raise invalid_argument(op, f"this thread has given no value for {missing}")
        outputs = self._compute(op, [fed[name] for name in names])
        self._outputs.by_name = dict(zip(self._model.output_names, outputs, strict=True))
        return True if inputs is None else outputs

    def _compute(self, op: str, inputs: list[paddle.Tensor]) -> list[paddle.Tensor]:
        written = self._model.written
        with _eagerly(), self._turn:
            arguments = [_C.clone(x) if i in written else x for i, x in enumerate(inputs)]
            try:
                return self._function(arguments + self._weights)
            except (ValueError, RuntimeError):
                _explain(op, self._function.input_spec(), inputs)
                raise

    def clone(self, stream: Any = None) -> Predictor:
        """Shares the weights. It has its own inputs, outputs and copy of any state."""
        twin, written = copy.copy(self), self._model.written
        with _eagerly(), self._turn:
            weights = enumerate(self._weights, len(self._model.input_names))
            twin._weights = [_C.clone(x) if i in written else x for i, x in weights]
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
