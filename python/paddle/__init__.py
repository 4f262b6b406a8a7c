"""A fast, independent implementation of PaddlePaddle's Python API."""

# ruff: noqa: E402, F403

from paddle._extension import load_extension as _load_extension
from paddle._install import refuse_mixed_install as _refuse_mixed_install

_refuse_mixed_install()
_load_extension()

from math import e, inf, nan, pi
from typing import TYPE_CHECKING

from paddle import version as version
from paddle._C import Tensor
from paddle._lazy import lazy_attributes as _lazy_attributes
from paddle.autograd import enable_grad, grad, is_grad_enabled, no_grad, set_grad_enabled
from paddle.device import (
    get_cudnn_version,
    get_device,
    is_compiled_with_cinn,
    is_compiled_with_cuda,
    is_compiled_with_custom_device,
    is_compiled_with_distribute,
    is_compiled_with_ipu,
    is_compiled_with_rocm,
    is_compiled_with_xpu,
    set_device,
)
from paddle.framework import disable_static, enable_static, in_dynamic_mode
from paddle.framework.checks import check_shape, disable_signal_handler
from paddle.framework.dtype import DataType as dtype
from paddle.framework.dtype import (
    Size,
    bfloat16,
    bool,
    complex64,
    complex128,
    finfo,
    float8_e4m3fn,
    float8_e5m2,
    float16,
    float32,
    float64,
    get_default_dtype,
    iinfo,
    int8,
    int16,
    int32,
    int64,
    set_default_dtype,
    uint8,
)
from paddle.framework.flags import get_flags, set_flags
from paddle.framework.lazy_init import LazyGuard
from paddle.framework.place import CPUPlace, CUDAPinnedPlace, CUDAPlace
from paddle.framework.random import (
    Generator,
    get_cuda_rng_state,
    get_rng_state,
    manual_seed,
    seed,
    set_cuda_rng_state,
    set_rng_state,
)
from paddle.tensor import *

from paddle import tensor as tensor  # isort: skip

if TYPE_CHECKING:
    from paddle import amp as amp
    from paddle import autograd as autograd
    from paddle import base as base
    from paddle import callbacks as callbacks
    from paddle import cuda as cuda
    from paddle import device as device
    from paddle import distributed as distributed
    from paddle import distribution as distribution
    from paddle import fft as fft
    from paddle import framework as framework
    from paddle import hapi as hapi
    from paddle import incubate as incubate
    from paddle import inference as inference
    from paddle import io as io
    from paddle import jit as jit
    from paddle import linalg as linalg
    from paddle import metric as metric
    from paddle import nn as nn
    from paddle import onnx as onnx
    from paddle import optimizer as optimizer
    from paddle import profiler as profiler
    from paddle import quantization as quantization
    from paddle import regularizer as regularizer
    from paddle import signal as signal
    from paddle import static as static
    from paddle import utils as utils
    from paddle import vision as vision
    from paddle.amp import (
        autocast,
        get_autocast_cpu_dtype,
        get_autocast_dtype,
        get_autocast_gpu_dtype,
        is_autocast_enabled,
    )
    from paddle.distributed.parallel import DataParallel
    from paddle.framework.buffers import MmapStorage
    from paddle.framework.io import load, save
    from paddle.framework.param_attr import ParamAttr
    from paddle.framework.parameter import create_parameter
    from paddle.hapi import Model, flops, summary
    from paddle.nn.functional import (
        adaptive_avg_pool1d,
        conv1d,
        conv2d,
        conv3d,
        group_norm,
        layer_norm,
    )
    from paddle.reader import batch

__all__ = [
    "CPUPlace",
    "CUDAPinnedPlace",
    "CUDAPlace",
    "DataParallel",
    "Generator",
    "LazyGuard",
    "MmapStorage",
    "Model",
    "ParamAttr",
    "Size",
    "Tensor",
    "adaptive_avg_pool1d",
    "autocast",
    "batch",
    "bfloat16",
    "bool",
    "check_shape",
    "complex64",
    "complex128",
    "conv1d",
    "conv2d",
    "conv3d",
    "create_parameter",
    "disable_signal_handler",
    "disable_static",
    "dtype",
    "e",
    "enable_grad",
    "enable_static",
    "finfo",
    "float8_e4m3fn",
    "float8_e5m2",
    "float16",
    "float32",
    "float64",
    "flops",
    "get_autocast_cpu_dtype",
    "get_autocast_dtype",
    "get_autocast_gpu_dtype",
    "get_cuda_rng_state",
    "get_cudnn_version",
    "get_default_dtype",
    "get_device",
    "get_flags",
    "get_rng_state",
    "grad",
    "group_norm",
    "iinfo",
    "in_dynamic_mode",
    "inf",
    "int8",
    "int16",
    "int32",
    "int64",
    "is_autocast_enabled",
    "is_compiled_with_cinn",
    "is_compiled_with_cuda",
    "is_compiled_with_custom_device",
    "is_compiled_with_distribute",
    "is_compiled_with_ipu",
    "is_compiled_with_rocm",
    "is_compiled_with_xpu",
    "is_grad_enabled",
    "layer_norm",
    "load",
    "manual_seed",
    "nan",
    "no_grad",
    "pi",
    "save",
    "seed",
    "set_cuda_rng_state",
    "set_default_dtype",
    "set_device",
    "set_flags",
    "set_grad_enabled",
    "set_rng_state",
    "summary",
    "uint8",
]  # fmt: skip
__all__ += tensor.__all__

__version__ = version.full_version
__git_commit__ = version.commit

newaxis = None
half, float, double = float16, float32, float64
short, int, long = int16, int32, int64
cfloat, cdouble = complex64, complex128

__getattr__, __dir__ = _lazy_attributes(
    __name__,
    [
        "amp",
        "base",
        "callbacks",
        "common_ops_import",
        "cuda",
        "dataset",
        "distributed",
        "distribution",
        "fft",
        "hapi",
        "incubate",
        "inference",
        "io",
        "jit",
        "linalg",
        "metric",
        "nn",
        "onnx",
        "optimizer",
        "profiler",
        "quantization",
        "reader",
        "regularizer",
        "signal",
        "static",
        "utils",
        "vision",
    ],
    {
        **dict.fromkeys(["Model", "flops", "summary"], "paddle.hapi"),
        **dict.fromkeys(["autocast", "is_autocast_enabled", "get_autocast_dtype"], "paddle.amp"),
        **dict.fromkeys(["get_autocast_cpu_dtype", "get_autocast_gpu_dtype"], "paddle.amp"),
        "DataParallel": "paddle.distributed.parallel",
        "MmapStorage": "paddle.framework.buffers",
        "ParamAttr": "paddle.framework.param_attr",
        "batch": "paddle.reader",
        **dict.fromkeys(
            ["adaptive_avg_pool1d", "conv1d", "conv2d", "conv3d", "group_norm", "layer_norm"],
            "paddle.nn.functional",
        ),
        "create_parameter": "paddle.framework.parameter",
        "load": "paddle.framework.io",
        "save": "paddle.framework.io",
    },
)
