"""PaddlePaddle's API of 2019 and 2020. See docs/earlier-apis.md."""

# ruff: noqa: F401

import sys

from paddle._earlier import retired_names
from paddle.device import is_compiled_with_cuda
from paddle.fluid import (
    backward,
    clip,
    core,
    dygraph,
    executor,
    framework,
    imperative,
    initializer,
    io,
    layer_helper,
    layers,
    nets,
    optimizer,
    param_attr,
    regularizer,
)
from paddle.fluid.backward import gradients
from paddle.fluid.data_feeder import DataFeeder
from paddle.fluid.dygraph import disable_dygraph, enable_dygraph, load_dygraph, save_dygraph
from paddle.fluid.executor import (
    BuildStrategy,
    CompiledProgram,
    ExecutionStrategy,
    Executor,
    Scope,
    global_scope,
    scope_guard,
)
from paddle.fluid.framework import (
    Program,
    Variable,
    default_main_program,
    default_startup_program,
    in_dygraph_mode,
    program_guard,
)
from paddle.fluid.input import data, embedding, one_hot
from paddle.fluid.io import load, save
from paddle.fluid.param_attr import ParamAttr
from paddle.framework.flags import get_flags, set_flags
from paddle.framework.place import CPUPlace, CUDAPinnedPlace, CUDAPlace
from paddle.static.places import cpu_places, cuda_places, device_guard, name_scope
from paddle.utils import unique_name

sys.modules[f"{__name__}.unique_name"] = unique_name  # For `import paddle.fluid.unique_name`.
__getattr__ = retired_names(__name__, "paddle or paddle.static")
