"""Which model a predictor loads, and where it runs."""

from __future__ import annotations

import copy
import enum
import operator
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle._errors import invalid_argument, wrong_type
from paddle.framework.place import device_kind
from paddle.jit import _model_files
from paddle.jit._model_files import PathLike, is_ours
from paddle.jit._program_file import MAGIC, Model


class PrecisionType(enum.IntEnum):
    Float32 = 0
    Int8 = 1
    Half = 2
    Bfloat16 = 3


class PlaceType(enum.IntEnum):
    UNK = -1
    CPU = 0
    GPU = 1
    XPU = 2
    CUSTOM = 4


def _switch(name: str, default: Any = True) -> Callable[..., None]:
    def method(self: Config, x: Any = default) -> None:
        """Records a tuning choice that changes no result."""
        self._tuning[name] = x

    return method


def _reader(name: str, default: Any = False) -> Callable[..., Any]:
    def method(self: Config) -> Any:
        return self._tuning.get(name, default)

    return method


def _refusal(feature: str) -> Callable[..., None]:
    def method(self: Config, *args: Any, **kwargs: Any) -> None:
        raise NotImplementedError(
            f"(Unimplemented) inference.Config: there is no {feature}; "
            "a model runs on this library's kernels, in the dtypes that it was saved with"
        )

    return method


def _head(buffer: bytes, size: int) -> bytes:
    if not isinstance(buffer, (bytes, bytearray, memoryview)):
        raise wrong_type("set_model_buffer", "each buffer", "bytes", buffer)
    if not 0 <= size <= len(buffer):
        message = f"the size must be in [0, {len(buffer)}], but got {size}"
        raise invalid_argument("set_model_buffer", message)
    return bytes(buffer[:size])


def _only_model_in(op: str, folder: str) -> str:
    names = sorted(n for n in os.listdir(folder) if n.endswith(_model_files.WEIGHTS_SUFFIX))
    if len(names) != 1:
        raise ValueError(
            f"{op}: the folder {folder!r} needs a `__model__` or one `.pdiparams`, but has "
            f"{names or 'neither'}; name the program's file"
        )
    return os.path.join(folder, os.path.splitext(names[0])[0])


class Config:
    """`Config(program_file, weights_file)`, `Config(folder, prefix)` or `Config(folder)`.

    The predictor always optimises its program and plans its memory, whatever the switches say.
    """

    Precision = PrecisionType
    Float32, Int8, Half, Bfloat16 = PrecisionType

    def __init__(
        self, prog_file: PathLike | Config | None = None, params_file: PathLike | None = None
    ) -> None:
        self._folder = self._program = self._weights = ""
        self._buffers: tuple[bytes, bytes] | None = None
        self._device = "cpu"
        self._threads: int | None = None
        self._tuning: dict[str, Any] = {}
        if isinstance(prog_file, Config):
            vars(self).update(vars(prog_file), _tuning=copy.copy(prog_file._tuning))
        elif prog_file is not None:
            self.set_model(prog_file, params_file)

    # The model

    def set_model(self, prog_file: PathLike, params_file: PathLike | None = None) -> None:
        path = _model_files.as_path("inference.Config", prog_file)
        self._folder = self._program = self._weights = ""
        self._buffers = None
        if params_file is None:
            self._folder = path
        elif os.path.isdir(path):
            prefix = os.path.join(path, _model_files.as_path("inference.Config", params_file))
            self._program, self._weights = f"{prefix}.json", f"{prefix}.pdiparams"
        else:
            self.set_prog_file(path)
            self.set_params_file(params_file)

    def set_prog_file(self, x: PathLike) -> None:
        self._program, self._buffers = _model_files.as_path("inference.Config", x), None

    def set_params_file(self, x: PathLike) -> None:
        self._weights, self._buffers = _model_files.as_path("inference.Config", x), None

    def set_model_buffer(
        self,
        prog_buffer: bytes,
        prog_buffer_size: int,
        params_buffer: bytes,
        params_buffer_size: int,
    ) -> None:
        """Takes the contents of the two files."""
        self._buffers = (
            _head(prog_buffer, prog_buffer_size),
            _head(params_buffer, params_buffer_size),
        )

    def model_dir(self) -> str:
        return self._folder

    def prog_file(self) -> str:
        return self._program

    def params_file(self) -> str:
        return self._weights

    def model_from_memory(self) -> bool:
        return self._buffers is not None

    def _load(self, op: str) -> tuple[Model, dict[str, Tensor]]:
        if self._buffers is not None:
            return _model_files.decode_model(op, *self._buffers)
        return _model_files.read_model(op, *self._files(op))

    def _upstream_program(self, op: str) -> bytes | None:
        """The contents of the program file, unless this library wrote it."""
        if self._buffers is not None:
            return None if self._buffers[0].startswith(MAGIC) else self._buffers[0]
        path = self._files(op)[0]
        return None if is_ours(path) else Path(path).read_bytes()

    def _files(self, op: str) -> tuple[str, str]:
        """The program, and the file or folder of its weights."""
        if not (path := self._program or self._folder):
            raise ValueError(f"{op}: the Config names no model; see set_model")
        if os.path.isdir(path) and not os.path.isfile(_model_files.locate(op, path)[0]):
            path = _only_model_in(op, path)
        prefix = _model_files.without_suffix(path)
        if os.path.isfile(path) and path == prefix:
            program, weights = path, os.path.dirname(path) or os.curdir
        elif os.path.isfile(path) and not is_ours(f"{prefix}.pdmodel"):
            program, weights = path, prefix + _model_files.WEIGHTS_SUFFIX
        else:  # Programs written for PaddlePaddle 3 name a `.json`, and mean our `.pdmodel`.
            program, weights = _model_files.locate(op, prefix)
        return program, self._weights or weights

    # The device

    def enable_use_gpu(
        self,
        memory_pool_init_size_mb: int = 100,
        device_id: int = 0,
        precision_mode: PrecisionType = PrecisionType.Float32,
    ) -> None:
        if precision_mode != PrecisionType.Float32:
            _refusal(f"conversion to {PrecisionType(precision_mode).name}")(self)
        self._device = device_kind(f"gpu:{device_id}")
        self._tuning["memory_pool_init_size_mb"] = memory_pool_init_size_mb

    def disable_gpu(self) -> None:
        self._device = "cpu"

    def use_gpu(self) -> bool:
        return self._device == "gpu"

    def gpu_device_id(self) -> int:
        return 0

    def summary(self) -> str:
        model = "in memory" if self._buffers else self._program or self._folder
        rows: dict[str, Any] = {"model": model, "weights": self._weights, "device": self._device}
        rows |= {"threads": self.cpu_math_library_num_threads(), **self._tuning}
        return "\n".join(f"{name:<32}{value}" for name, value in rows.items())

    # Threads

    def set_cpu_math_library_num_threads(self, cpu_math_library_num_threads: int) -> None:
        """The most threads that one run uses. It never uses more than the default."""
        count = operator.index(cpu_math_library_num_threads)
        if count < 1:
            message = f"the count must be at least 1, but got {count}"
            raise invalid_argument("set_cpu_math_library_num_threads", message)
        self._threads = count

    def cpu_math_library_num_threads(self) -> int:
        """The count that was set, or else the default: a thread for each core."""
        return self._threads or _C.cpu_info()["threads"]

    # Tuning that changes no result

    def delete_pass(self, pass_name: str) -> None:
        """Accepted for any of PaddlePaddle's passes, none of which runs here."""

    def set_onednn_cache_capacity(self, capacity: int = 0) -> None:
        """Every cache has a bound of its own."""
        self._tuning["onednn_cache_capacity"] = capacity

    def set_optimization_level(self, opt_level: int = 2) -> None:
        self._tuning["optimization_level"] = opt_level

    enable_onednn = enable_mkldnn = _switch("onednn")
    disable_onednn = disable_mkldnn = _switch("onednn", False)
    onednn_enabled = mkldnn_enabled = _reader("onednn", True)
    set_mkldnn_cache_capacity = set_onednn_cache_capacity
    set_onednn_op = set_mkldnn_op = _switch("onednn_ops")
    disable_onednn_fc_passes = disable_mkldnn_fc_passes = _switch("onednn_fc_passes", False)
    enable_onnxruntime, disable_onnxruntime = _switch("onnxruntime"), _switch("onnxruntime", False)
    onnxruntime_enabled = _reader("onnxruntime")
    enable_ort_optimization = _switch("ort_optimization")
    switch_ir_optim, ir_optim = _switch("ir_optim"), _reader("ir_optim", True)
    enable_new_ir, new_ir_enabled = _switch("new_ir"), _reader("new_ir")
    disable_glog_info, glog_info_disabled = _switch("quiet"), _reader("quiet")
    switch_use_feed_fetch_ops = _switch("feed_fetch_ops")
    use_feed_fetch_ops_enabled = _reader("feed_fetch_ops")
    switch_specify_input_names = _switch("specify_input_names")
    specify_input_name = _reader("specify_input_names")
    enable_memory_optim = _switch("memory_optim")
    enable_new_executor = _switch("new_executor")
    enable_cinn = _switch("cinn")
    set_optim_cache_dir = _switch("optim_cache_dir")
    exp_disable_mixed_precision_ops = _switch("full_precision_ops")
    memory_pool_init_size_mb = _reader("memory_pool_init_size_mb", 100)

    # What is not here

    enable_tensorrt_engine = enable_tuned_tensorrt_dynamic_shape = _refusal("TensorRT")
    set_trt_dynamic_shape_info = collect_shape_range_info = _refusal("TensorRT")
    tensorrt_engine_enabled = _reader("tensorrt")
    enable_onednn_bfloat16 = enable_mkldnn_bfloat16 = _refusal("conversion to bfloat16")
    enable_onednn_int8 = enable_mkldnn_int8 = _refusal("conversion to int8")
    onednn_int8_enabled = mkldnn_int8_enabled = _reader("int8")
    enable_xpu, use_xpu = _refusal("XPU backend"), _reader("xpu")
    enable_custom_device = _refusal("backend for custom devices")
